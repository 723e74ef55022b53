#include "attention/trial.hpp"

#include <cmath>

#include "kernbench/data/verify.hpp"
#include "kernbench/kernels/attention/bench.hpp"
#include "kernbench/kernels/attention/plan.hpp"
#include "kernbench/kernels/attention/reference.hpp"

namespace kernbench::attention::test {
namespace {

struct WriterWatch : Observer {
  void on_op(const Op& op) override {
    if (op.type == OpType::dma_write) pes.insert(op.pe);
  }

  std::set<PeId> pes;
};

}  // namespace

Trial try_on(const Inputs& inputs, const Settings& settings, const ContextOptions& options, const Topology& topology) {
  WriterWatch writers;
  Context ctx{topology, options};
  ctx.observe(writers);
  const Tensors tensors = place(ctx, settings, inputs);
  Trial trial{.result = launch(ctx, tensors, settings)};
  trial.writers = writers.pes;

  const Plan plan{topology, settings};
  CHECK(trial.result.latency >= plan.roofline(ctx.cost_model()));
  CHECK(trial.result.scratch_peak <= plan.tiling().scratch_bytes);
  if (!options.values) return trial;

  const Reference expected = reference(settings.problem, inputs);
  trial.tolerance = expected.tolerance;
  trial.output = collect(ctx, tensors);
  for (Index copy = 0; copy < plan.copies(); ++copy) {
    const double error = verify(collect(ctx, tensors, copy), expected.output, expected.tolerance).error;
    if (std::isnan(error) || error > trial.error) trial.error = error;
  }
  return trial;
}

Trial try_values(const Settings& settings, const Topology& topology) {
  return try_on(random_inputs(settings.problem, 1), settings, {.sanitize = true}, topology);
}

Trial try_timing(const Settings& settings, const Topology& topology) {
  return try_on({}, settings, {.values = false}, topology);
}

const Bench& bench_named(const std::string& name) {
  static const BenchRegistry benches = [] {
    BenchRegistry registry;
    add_attention_benches(registry);
    return registry;
  }();
  return benches.at(name);
}

std::vector<Row> rows_of(const std::string& bench, const StudyOptions& options) {
  return run_study(bench_named(bench), options);
}

std::string planned(const std::string& bench, const StudyOptions& options) {
  std::string text = " ";
  const Point point = plan_study(bench_named(bench), options).front();
  if (!point.refusal.empty()) throw InputError(point.refusal);
  for (const NamedValue& param : point.params()) {
    text += param.name + "=" + to_text(param.value) + " ";
  }
  return text;
}

}  // namespace kernbench::attention::test
