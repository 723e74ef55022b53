#include "kernbench/kernels/llm/bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/base/host.hpp"
#include "kernbench/base/random.hpp"
#include "kernbench/kernels/llm/bench_point.hpp"
#include "kernbench/kernels/llm/reference.hpp"
#include "kernbench/study/workload.hpp"

namespace kernbench::llm {
namespace {

using attention::real;

Bytes whole_bytes(double bytes) { return static_cast<Bytes>(std::min(bytes, 0x1p62)); }

void require_room(const Run& run, const Plan& plan, const Memory& fullest) {
  if (run.facts.fits_hbm.value_or(true)) return;
  const auto size = [](double bytes) { return format_bytes(whole_bytes(bytes)); };
  throw InputError(fmt::format(
      "with tp={} cp={} pp={} dp={} the fullest PE needs {} ({} of weights, {} of KV cache and {} of activations), and "
      "its HBM slice has {}; use more of tp and pp, fewer tokens or a smaller chunk, or raise cube.hbm.capacity_gib",
      plan.tp, plan.cp, plan.pp, plan.dp, size(fullest.total()), size(fullest.weights), size(fullest.kv),
      size(fullest.activations), format_bytes(run.topology().slice_bytes())));
}

/// One text stands for every sequence of the batch.
std::vector<Tokens> texts_of(const Run& run, const Job& job) {
  std::vector<Tokens> texts(job.batch, Tokens(job.past + job.prompt));
  const Tokens given = run.has_input("tokens") ? run.input("tokens").to<std::int32_t>() : Tokens{};
  Random random{static_cast<std::uint64_t>(run.integer("seed"))};
  const Index vocabulary = model_of(run).vocabulary;
  for (std::size_t at = 0; Tokens & text : texts) {
    for (std::int32_t& token : text) {
      token = given.empty() ? static_cast<std::int32_t>(random.below(vocabulary)) : given[at++ % given.size()];
    }
  }
  return texts;
}

/// Each sequence's array, under a first axis for the batch unless that is one sequence given as a vector.
HostArray of_batch(const Run& run, const std::vector<HostArray>& each) {
  const Shape& shape = each.front().shape();
  if (each.size() == 1 && !(run.has_input("tokens") && run.input_shape("tokens").rank() == 2)) return each.front();
  const Index batch = std::ssize(each);
  const std::array shapes{Shape{batch, shape[0]}, Shape{batch, shape[0], shape[1]},
                          Shape{batch, shape[0], shape[1], shape[2]}};
  HostArray all{shapes.at(shape.rank() - 1), each.front().dtype()};
  for (auto to = all.bytes().begin(); const HostArray& one : each) to = std::ranges::copy(one.bytes(), to).out;
  return all;
}

void check_values(Run& run, const model::Weights& weights, const Job& job, std::vector<Tokens> texts,
                  const Generated& made) {
  std::vector<HostArray> tokens;
  for (Index i = 0; i < job.batch; ++i) {
    tokens.push_back(HostArray::of(made.tokens[i], {job.generate}, DType::i32));
    texts[i].insert(texts[i].end(), made.tokens[i].begin(), made.tokens[i].end() - 1);
  }
  run.output("tokens", of_batch(run, tokens));
  HostArray logits = of_batch(run, made.logits);
  if (run.verifying()) {
    const Index rows = made.logits.front().shape()[0];
    run.verify(logits, reference(model_of(run), weights, run.dtype(), texts, rows, run.threads(), made.experts),
               logit_tolerance(run.dtype(), run.dtype("kv_dtype")));
  }
  run.output("logits", std::move(logits));
}

std::vector<moe::Choices> replayed_experts(const Run& run, const Job& job) {
  if (!run.has_input("routing")) return {};
  const moe::Choices all = run.input("routing").to<std::int32_t>();
  std::vector<moe::Choices> each;
  for (const Range own : blocks(std::ssize(all), std::ssize(all) / job.batch))
    each.emplace_back(all.begin() + own.first, all.begin() + own.end());
  return each;
}

void report_experts(Run& run, const Sizes& sizes, const Choice& choice, const Generated& made) {
  const model::ExpertLayers layers = model::expert_layers(sizes.model);
  if (layers.count == 0) return;
  moe::Load all = made.prompt_load;
  all += made.later_load;
  run.report("experts_read", all.experts / all.layers);
  run.report("expert_load", all.busiest_expert / all.mean_expert);
  run.report("pe_load", all.busiest_pe / all.mean_pe);
  const auto read = [](const moe::Load& load) { return load.experts / std::max(load.layers, 1.0); };
  run.facts.roofline = roofline(sizes, choice.job, choice.plan.pes(), {read(made.prompt_load), read(made.later_load)});
  if (run.has_values()) run.use("routing", off);
  if (run.has_values()) run.use("draws", off);
  if (!run.wants_output("routing")) return;

  const Shape shape{choice.job.length() - choice.job.past, layers.count, layers.first.active};
  std::vector<HostArray> each;
  for (const moe::Choices& own : made.experts)
    each.push_back(HostArray::of(std::span{own}.last(shape.size()), shape, DType::i32));
  run.output("routing", of_batch(run, each));
}

/// The weights, caches and activations of all PEs; the logits; and what the reference holds at once.
double host_bytes(const Run& run, const Sizes& sizes, const Choice& choice, const Memory& fullest, Index logit_rows) {
  const Memory stored = stored_bytes(sizes, choice.job);
  const double logits = real(choice.job.batch) * real(logit_rows) * real(sizes.model.vocabulary);
  double reference = logits + real(sizes.model.vocabulary) * real(sizes.model.hidden);
  reference +=
      3 * real(choice.job.batch) * real(choice.job.length()) * real(sizes.model.hidden + sizes.kinds.front().width);
  return stored.total() + fullest.activations * real(choice.plan.pes() / choice.plan.pp) / 2 +
         3 * logits * sizeof(float) + (run.verifying() ? reference * sizeof(double) : 0);
}

void report(Run& run, Phase phase, const Job& job, const Generated& made) {
  const double latency = made.result.latency_ns();
  if (phase != Phase::decode) run.report("ttft_ns", to_ns(made.first_token));
  if (phase == Phase::decode) run.report("tpot_ns", latency);
  if (job.generate > 1) run.report("tpot_ns", to_ns(made.result.latency - made.first_token) / real(job.generate - 1));
  const double joules = made.result.energy_pj(run.topology()).total() * joules_per_pj;
  run.report("joules_per_token", joules / real(run.facts.tokens.value()));
  run.report("tokens_per_s", real(run.facts.tokens.value()) / latency * 1e9);
}

/// Where every launch of a layer would be reused from the first of its kind, even laying them out is wasted.
/// An explanation would add up its links in another order.
bool can_fold_layers(const Run& run) {
  const ContextOptions& options = run.context().options();
  return options.reuse && !options.values && !options.jitter && !options.sanitize && !options.explain &&
         !run.has_input("routing") && !run.wants_output("routing");
}

/// `own` is empty for the stock operators, whose launches are known to be reused.
Result run_phase(Run& run, Phase phase, const std::optional<Operators>& own) {
  const Sizes sizes = sizes_of(run);
  const Choice choice = choice_of(run, phase);
  const auto& [plan, job] = choice;
  const Memory stored = stored_bytes(sizes, job);
  const Memory fullest = fullest_pe(sizes, plan, job);
  require_room(run, plan, fullest);

  const Logits logits = run.wants_output("logits") ? Logits::all : Logits::predicted;
  model::Weights weights;
  std::vector<Tokens> texts;
  if (run.has_values()) {
    const Index rows = job.generate + (logits == Logits::all ? job.prompt - 1 : 0);
    require_host_memory(host_bytes(run, sizes, choice, fullest, rows), "the model");
    weights = run.text("weights") == "random" ? model::random_weights(sizes.model, run.integer("seed"))
                                              : model::read_weights(run.workload().model());
    texts = texts_of(run, job);
  }
  Setup setup = job.setup(plan, sizes.dtype);
  setup.routing = draws_of(run);
  setup.tells_experts = run.wants_output("routing");
  if (setup.tells_experts && !run.has("ep"))
    throw InputError("output 'routing' is of experts, and this model has none");
  setup.fold_layers = !own && can_fold_layers(run);
  Decoder decoder{run.context(), sizes.model, setup, weights, own.value_or(Operators{})};
  Generated made = generate(decoder, job, texts, logits, replayed_experts(run, job));
  if (run.has_values()) check_values(run, weights, job, std::move(texts), made);

  report(run, phase, job, made);
  report_experts(run, sizes, choice, made);
  run.report("parameters", sizes.parameters);
  run.report("memory.weights_bytes", whole_bytes(stored.weights));
  run.report("memory.kv_bytes", whole_bytes(stored.kv));
  run.report("memory.activation_bytes", whole_bytes(fullest.activations));
  run.report("memory.fullest_pe_bytes", whole_bytes(fullest.total()));
  return std::move(made.result);
}

Bench bench_on(const std::optional<Operators>& operators) {
  const auto panel = [&](Phase phase, const char* name, const char* summary) {
    return Panel{.name = name,
                 .summary = summary,
                 .plan = [phase](Point& point) { plan_point(point, phase); },
                 .run = [phase, operators](Run& run) { return run_phase(run, phase, operators); },
                 .on_request = phase == Phase::generate,
                 .candidates = [phase](const Point& point) { return plans_to_tune(point, phase); }};
  };
  return {
      .name = "llm",
      .summary = "A whole language model: embedding, every layer, the output head and the next token",
      .params = bench_params(),
      .inputs = {{"tokens", "Token ids, (T) or (B, T); for decode, the whole context"},
                 {"routing", "Experts to replay, as the output gave them"}},
      .outputs =
          {{"logits", "In f32, a row for each token that is fed: (T + generate - 1, vocabulary)"},
           {"tokens", "The new token ids"},
           {.name = "routing",
            .help = "The experts of each token that is fed: (T + generate - 1, layers with experts, experts a token)",
            .needs_values = false}},
      .read_model = [](Point& /*point*/, const std::string& /*path*/) {},
      .model_files = model::weight_files_in,
      .panels = {panel(Phase::prefill, "prefill", "Prompts in, and the first token of each out"),
                 panel(Phase::decode, "decode", "One more token for each sequence"),
                 panel(Phase::generate, "generate", "Prompts in, and greedy tokens out")}};
}

}  // namespace

Bench make_bench() { return bench_on({}); }
Bench make_bench(const Operators& operators) { return bench_on(operators); }

}  // namespace kernbench::llm
