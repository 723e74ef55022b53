#include "kernbench/kernels/llm/bench_point.hpp"

#include <fmt/format.h>

#include "kernbench/kernels/llm/bench_plan.hpp"
#include "kernbench/kernels/model/checkpoint.hpp"
#include "kernbench/study/workload.hpp"

namespace kernbench::llm {
namespace {

Wishes wishes_of(const Point& point) {
  Wishes wishes{.microbatches = if_given(point, "microbatches")};
  for (const PlanNumber& number : plan_numbers) wishes.*number.wish = if_given(point, number.name);
  return wishes;
}

/// With no `microbatches`, and only a `chunk` that was given.
Job job_of(const Point& point, Phase phase) {
  Job job{point.integer("batch")};
  if (phase == Phase::decode) {
    job.past = point.integer("context") - 1;
    return job;
  }
  job.prompt = point.integer("prompt");
  job.chunk = if_given(point, "chunk");
  if (phase == Phase::generate) job.generate = point.integer("generate");
  return job;
}

std::vector<NamedValue> settings_of(const Point& point, const Choice& choice) {
  std::vector<NamedValue> settings = llm::settings_of(point, choice.plan);
  settings.push_back({"microbatches", choice.job.microbatches});
  if (choice.job.chunk) settings.push_back({"chunk", *choice.job.chunk});
  return settings;
}

void read_tokens_shape(Point& point, Phase phase) {
  const Shape shape = point.input_shape("tokens");
  if (shape.rank() < 1 || shape.rank() > 2 || !is_integer(point.input_dtype("tokens"))) {
    throw InputError(fmt::format("input 'tokens' must be whole numbers of shape (T) or (B, T), got {} {}",
                                 name_of(point.input_dtype("tokens")), to_string(shape)));
  }
  if (shape.rank() == 2) point.fix("batch", shape[0], "input 'tokens'");
  point.fix(phase == Phase::decode ? "context" : "prompt", shape[shape.rank() - 1], "input 'tokens'");
}

void derive_weights(Point& point) {
  const bool stored = point.from_files("whether the model has weights",
                                       [&] { return !model::weight_files_in(point.workload().model()).empty(); });
  point.derive("weights", stored ? "checkpoint" : "none");
  if (point.text("weights") == "checkpoint" && !stored) {
    throw InputError("weights=checkpoint needs --model to be a folder with .safetensors files");
  }
  if (point.text("weights") == "none") {
    point.facts.timing_only = "the model has no weights; give --model a folder that has them, or -p weights=random";
  } else if (point.has_input("routing") || (point.has("routing") && (point.given("routing") || point.given("skew")))) {
    point.facts.timing_only = "its routing is given, and with values the router decides";
  }
}

void require_routing_shape(const Point& point, const Job& job) {
  const model::ExpertLayers layers = model::expert_layers(model_of(point));
  if (layers.count == 0) throw InputError("input 'routing' chooses experts, and this model has none");
  const Shape one{job.length() - job.past, layers.count, layers.first.active};
  const Shape all{job.batch, one[0], one[1], one[2]};
  const Shape given = point.input_shape("routing");
  if (is_integer(point.input_dtype("routing")) && (given == all || (given == one && job.batch == 1))) return;
  throw InputError(fmt::format(
      "input 'routing' must be whole numbers of shape {}: sequences, tokens that are fed, layers with experts and "
      "experts a token; got {} {}",
      to_string(all), name_of(point.input_dtype("routing")), to_string(given)));
}

}  // namespace

std::vector<Param> bench_params() {
  std::vector<Param> params{
      left_open(Param::choice("weights", {"checkpoint", "random", "none"}, "With none, the run is timing-only"),
                "checkpoint if the model has one"),
      Param::count("batch", 1, "Sequences"),
      Param::count("prompt", 4096, "Tokens of each prompt, for prefill and generate"),
      Param::count("context", 4096, "Tokens of each sequence with the new one, for decode"),
      Param::count("generate", 16, "New tokens of each sequence, for generate"),
      Param::count("chunk", Derived{"the whole prompt, if it fits"}, "Tokens of each prompt in one step"),
  };
  for (const PlanNumber& number : plan_numbers) params.push_back(number.param());
  params.push_back(
      Param::count("microbatches", Derived{"chosen to fit and run well"}, "Passes that a step's tokens are cut into"));
  std::ranges::move(model_params(), std::back_inserter(params));
  params.push_back(Param::integer("seed", 0, "For random weights, tokens and routing"));
  return params;
}

void plan_point(Point& point, Phase phase) {
  point.topology().require_compute("llm");
  derive_model_params(point, point.has_input("routing"));
  derive_weights(point);
  if (point.has_input("tokens")) read_tokens_shape(point, phase);
  if (phase == Phase::decode) {
    point.use("prompt", off);
    point.use("chunk", off);
  } else {
    point.use("context", off);
  }
  if (phase != Phase::generate) point.use("generate", off);

  const Sizes sizes = sizes_of(point);
  const Choice choice = choose_plans(sizes, job_of(point, phase), wishes_of(point)).front();
  for (const NamedValue& setting : settings_of(point, choice)) point.derive(setting.name, setting.value);
  if (!has_experts(point)) point.use("ep", off);
  if (point.has_input("routing")) require_routing_shape(point, choice.job);
  const Memory fullest = fullest_pe(sizes, choice.plan, choice.job);
  point.facts.roofline = roofline(sizes, choice.job, choice.plan.pes());
  point.facts.kv_bytes_per_pe = static_cast<Bytes>(std::min(fullest.kv, 0x1p62));
  point.facts.fits_hbm = fullest.total() <= static_cast<double>(point.topology().slice_bytes());
  point.facts.tokens = choice.job.batch * (phase == Phase::prefill ? choice.job.prompt : choice.job.generate);
}

Choice choice_of(const Point& point, Phase phase) {
  Choice choice{{}, job_of(point, phase)};
  for (const PlanNumber& number : plan_numbers) {
    if (number.applies(point)) choice.plan.*number.value = point.integer(number.name);
  }
  choice.job.microbatches = point.integer("microbatches");
  if (point.has("chunk")) choice.job.chunk = point.integer("chunk");
  return choice;
}

std::vector<std::vector<NamedValue>> plans_to_tune(const Point& point, Phase phase) {
  constexpr Index plans_for_the_batch = 24;
  constexpr Index plans_for_another = 3;
  const Sizes sizes = sizes_of(point);
  std::vector<std::vector<NamedValue>> candidates;
  Job job = job_of(point, phase);
  for (const Choice& choice : choose_plans(sizes, job, wishes_of(point), plans_for_the_batch)) {
    candidates.push_back(settings_of(point, choice));
  }
  if (phase == Phase::prefill || point.given("batch") || point.has_input("tokens")) return candidates;
  for (job.batch = 4; job.batch <= 1024; job.batch *= 4) {
    for (const Choice& choice : choose_plans(sizes, job, wishes_of(point), plans_for_another)) {
      candidates.emplace_back(settings_of(point, choice)).push_back({"batch", job.batch});
    }
  }
  return candidates;
}

}  // namespace kernbench::llm
