#include "kernbench/study/run_point.hpp"

#include <fmt/format.h>

#include "kernbench/base/interrupt.hpp"
#include "kernbench/base/memory_budget.hpp"
#include "kernbench/study/workload.hpp"

namespace kernbench {
namespace {

void describe_point(Row& row, const Point& point) {
  row.params = point.params();
  row.facts = point.facts;
  row.machine = point.topology();
  if (point.topology().pe.compute == Compute::none) return;
  for (const Param& param : point.bench().params) {
    if (param.name == "dtype" && param.kind == Param::Kind::dtype && point.has("dtype")) {
      row.peak_flops_per_ns = point.cost_model().peak_flops_per_ns(point.dtype());
    }
  }
}

void require_plausible(const Row& row, const RunOptions& options) {
  if (const std::optional<Verdict>& check = row.findings.check; check && !check->passed()) {
    throw Error(check->problem());
  }
  const Duration doubt = row.result->estimate.value_or(Estimate{}).error;
  if (row.facts.roofline && row.result->latency + doubt < *row.facts.roofline) {
    throw Error(
        fmt::format("the latency of {} is below the roofline of {}: the kernel skips work, or the floor is wrong",
                    format_ns(row.result->latency), format_ns(*row.facts.roofline)));
  }
  for (const std::string& name : options.outputs) {
    if (row.findings.outputs.contains(name) || row.findings.texts.contains(name)) continue;
    throw Error(fmt::format("the panel gave no output '{}'", name));
  }
}

void simulate_point(Row& row, const Point& point, const RunOptions& options) {
  describe_point(row, point);
  if (!point.refusal.empty()) throw InputError(point.refusal);
  if (const Bench& bench = point.bench();
      !bench.untraceable.empty() && (options.context.explain || !options.observers.empty())) {
    throw InputError(fmt::format("{} has no op log, trace or explanation, since {}", bench.name, bench.untraceable));
  }

  ContextOptions settings = options.context;
  settings.sampling.error_of_elapsed = settings.sampling.error / 5;  // A row is the sum of its launches.
  settings.reuse = settings.reuse && options.observers.empty();  // So that a bench skips nothing that they would see.
  settings.cost_model = point.workload().cost_model();
  if (!point.facts.timing_only.empty()) {
    for (const std::string& name : options.outputs) {
      if (!point.bench().output(name).needs_values) continue;
      throw InputError("there are no values to write, since " + point.facts.timing_only);
    }
    settings.values = false;
  }
  Context context{point.topology(), settings};
  for (Observer* observer : options.observers) context.observe(*observer);

  Run run{point, context, options.verify && context.options().values, options.outputs};
  row.result = point.panel().run(run);
  describe_point(row, run);
  row.findings = std::move(run.findings());
  require_plausible(row, options);
}

}  // namespace

bool same_work(const Row& a, const Row& b) {
  return a.ok() && b.ok() && a.params == b.params && a.result.value().operators == b.result.value().operators;
}

RunOptions trial_options(ContextOptions context, bool values) {
  context.values = values;
  context.explain = context.sanitize = false;
  context.threads = 1;
  return {.context = std::move(context), .verify = false};
}

Row run_point(const Point& point, const RunOptions& options) {
  const Panel& panel = point.panel();
  Row row{panel.long_name.empty() ? panel.name : panel.long_name, panel.name};
  try {
    simulate_point(row, point, options);
    return row;
  } catch (const InputError& error) {
    row.error = error.what();
    row.bad_input = true;
  } catch (const std::exception& error) {
    const bool out_of_memory = is_out_of_memory(error);
    if (out_of_memory && MemoryBudget::would_retry()) throw;
    row.error = out_of_memory ? out_of_memory_message() : error.what();
    if (out_of_memory && options.context.has_values()) row.error += "; --timing-only gives the same times in far less";
  }
  throw_if_interrupted();
  if (row.error.empty()) row.error = "the panel threw an exception with no message";
  return row;
}

}  // namespace kernbench
