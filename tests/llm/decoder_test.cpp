#include "kernbench/base/random.hpp"
#include "kernbench/kernels/llm/pipeline.hpp"
#include "kernbench/kernels/llm/reference.hpp"
#include "kernbench/kernels/llm/sizing.hpp"
#include "llm/models.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

using llm::Job;
using llm::Plan;
using llm::Tokens;

/// Four SIPs of two cubes of four PEs, so that small plans cross every kind of link.
Topology small_machine() {
  Topology topology;
  topology.sip.cubes = {1, 2};
  topology.cube.pes = {2, 2};
  return topology;
}

struct LlmTrial {
  [[nodiscard]] std::vector<Tokens> texts() const {
    Random random{7};
    std::vector<Tokens> all(job.batch, Tokens(job.past + job.prompt));
    for (Tokens& text : all) {
      for (std::int32_t& token : text) token = static_cast<std::int32_t>(random.below(model.vocabulary));
    }
    return all;
  }

  [[nodiscard]] llm::Generated run(const ContextOptions& options, llm::Logits logits = llm::Logits::predicted,
                                   const std::vector<moe::Choices>& experts = {}) const {
    Context ctx{topology, options};
    llm::Decoder decoder{ctx, model, job.setup(plan, dtype), model::random_weights(model, 3)};
    return generate(decoder, job, texts(), logits, experts);
  }

  /// With values, against the reference.
  [[nodiscard]] llm::Generated checked() const {
    llm::Generated made = run({.sanitize = true}, llm::Logits::all);
    const std::optional<DType> kv_dtype = model.layers.front().attention.value().kv_dtype;
    std::vector<Tokens> fed = texts();
    for (Index i = 0; i < job.batch; ++i) {
      fed[i].insert(fed[i].end(), made.tokens[i].begin(), made.tokens[i].end() - 1);
      const Index rows = job.prompt + job.generate - 1;
      const auto expected =
          llm::reference(model, model::random_weights(model, 3), dtype, {fed[i]}, rows, 1, {made.experts[i]});
      CHECK(verify(made.logits[i], expected, llm::logit_tolerance(dtype, kv_dtype)).problem() == "");
      const HostArray choosing = made.logits[i].block({job.prompt - 1, job.generate}, {0, model.vocabulary});
      CHECK(rowwise::argmax_reference(choosing) == std::vector<double>(made.tokens[i].begin(), made.tokens[i].end()));
    }
    return made;
  }

  model::Description model;
  Plan plan{};
  Job job{};
  DType dtype = DType::f32;
  Topology topology = small_machine();
};

LlmTrial random_trial(std::uint64_t seed) {
  Random random{seed};
  LlmTrial trial{described(std::next(tiny_configs.begin(), static_cast<Index>((seed + seed / 4) % 4))->second)};
  do {
    const Index split = random.between(1, 3);
    trial.plan = {split * random.between(1, 5), random.between(1, 3), random.between(1, 4), random.between(1, 3),
                  split};
  } while (trial.plan.pes() > trial.topology.pe_count());
  trial.job = {random.between(1, 3), random.below(2) * 3, random.between(1, 26), random.between(1, 3)};
  if (random.below(2) == 0) trial.job.chunk = random.between(4, 12);
  trial.job.microbatches = random.between(1, 3);
  trial.dtype = std::array{DType::f32, DType::f32, DType::f16, DType::bf16}[seed % 4];
  return trial;
}

/// Mostly with experts, and with any weights and cache.
LlmTrial random_frontier_trial(std::uint64_t seed) {
  LlmTrial trial = random_trial(seed);
  Random random{~seed};
  if (seed % 5 < 4) {
    trial.model = described(std::next(tiny_expert_configs.begin(), static_cast<Index>(seed % 5))->second);
    trial.plan.ep = random.between(1, trial.plan.tp * trial.plan.cp);
  }
  if (random.below(3) > 0) {
    const auto type = static_cast<model::WeightType>(random.below(std::ssize(model::weight_type_names)));
    const model::WeightFormat scaled{type, random.below(13), std::array{1, 1, 4, 6}[random.below(4)]};
    set_weight_format(trial.model, scaled.scaled() ? scaled : model::WeightFormat{type});
    // Weights that are wider than the activations gain nothing from it.
    if (type == model::WeightType::f32) trial.dtype = DType::f32;
  }
  for (model::Layer& layer : trial.model.layers) {
    if (seed % 7 == 3) layer.attention.value().kv_dtype = DType::f8;
  }
  if (random.below(3) == 0) trial.topology.pe.tcm.scratch_kib = 48;
  return trial;
}

void check_random_trials(Range seeds, LlmTrial (*trial_of)(std::uint64_t) = random_trial) {
  for (Index seed = seeds.first; seed < seeds.end(); ++seed) {
    CAPTURE(seed);
    LlmTrial trial = trial_of(seed);
    llm::Generated made = trial.checked();
    const CostModel costs{trial.topology};
    const llm::Sizes sizes{trial.model, trial.dtype, trial.topology, costs};
    CHECK(made.result.latency >= roofline(sizes, trial.job, trial.plan.pes()));

    // The same times come without values, on a machine with no more HBM than was said to be needed.
    const double needed = fullest_pe(sizes, trial.plan, trial.job).total();
    trial.topology.cube.hbm.capacity_gib = (needed + 1) * 4 / gib;
    for (moe::Choices& own : made.experts)
      own.erase(own.begin(), own.begin() + trial.job.past * expert_layers(trial.model).choices());
    const Result timed = trial.run({.values = false}, llm::Logits::predicted, made.experts).result;
    CHECK(timed.latency == made.result.latency);
    CHECK(timed.operators == made.result.operators);
  }
}

TEST_CASE("any plan gives the reference's logits, in the time and memory of a timing-only run") {
  check_random_trials({0, 3});
}

TEST_CASE("so it does with experts, latents and quantised weights, once the routing is replayed") {
  check_random_trials({0, 3}, random_frontier_trial);
}

TEST_CASE("many more plans do so" * doctest::test_suite("slow")) {
  check_random_trials({3, 50});
  check_random_trials({3, 80}, random_frontier_trial);
}

TEST_CASE("latent attention expands a prompt and its later chunks, and absorbs a decode") {
  const LlmTrial trial{tiny("moonlight"), {}, {.prompt = 60, .generate = 2, .chunk = 30}};
  const Result result = trial.checked().result;
  const auto launches = [&](const char* name) {
    return std::ranges::find(result.operators, name, &OperatorTime::name)->count;
  };
  // Keys and values, of the first chunk twice and of the second once; then Q in, and the answers out.
  CHECK(launches("expand") == 6);
  CHECK(launches("absorb") == 2);
}

TEST_CASE("PEs may outnumber heads, columns, layers, tokens and sequences" * doctest::test_suite("slow")) {
  for (const Plan& plan :
       {Plan{.tp = 70}, Plan{.tp = 60, .tp_hidden = 30}, Plan{.cp = 9}, Plan{.pp = 5}, Plan{.dp = 5}}) {
    const LlmTrial trial{
        tiny("gemma3"), plan, {.batch = 2, .prompt = 3, .generate = 2}, DType::f32, default_topology()};
    CHECK(trial.checked().result.active_pes <= plan.pes());
  }
}

TEST_CASE("one PE reads each weight once, and its operators' times sum to the latency") {
  const LlmTrial trial{tiny("qwen3"), {}, {.past = 9}};
  const Result result = trial.run({.values = false}).result;
  std::string launches;
  Duration total{};
  for (const OperatorTime& one : result.operators) {
    launches += std::to_string(one.count) + " " + one.name + ", ";
    total += one.time;
  }
  CHECK(launches ==
        "1 embed, 5 rms_norm, 2 qkv, 4 qk_norm, 2 rope, 2 attention, 2 out, 4 add, 2 gate_up, 2 gate, 2 down, 1 head, "
        "1 argmax, ");
  CHECK(total == result.latency);
  CHECK(result.hbm_read_by_tensor.at("gate_up.weight") == 2 * 32 * 74 * 4);
  CHECK(result.hbm_read_by_tensor.at("cache.k") == 2 * 10 * 18 * 4);
}

TEST_CASE("one pass mixes a prompt with decodes, and a sequence can be emptied for another") {
  const model::Description model = tiny("gemma3");
  const model::Weights weights = model::random_weights(model, 1);
  Context ctx{small_machine(), {.sanitize = true}};
  llm::Decoder decoder{ctx, model, {{.tp = 2, .dp = 2}, DType::f32, 3, 9}, weights};
  decoder.forward({{2, {9, 9, 9}}, {1, {1, 2, 3, 4, 5, 6, 7}, false}});
  decoder.set_length(2, 0);
  const llm::Pass pass = decoder.forward({{1, {8}}, {2, {4, 5}}, {0, {6}, false}});
  CHECK(verify(pass.answers[0].logits, llm::reference(model, weights, DType::f32, {{1, 2, 3, 4, 5, 6, 7, 8}}, 1))
            .passed());
  CHECK(verify(pass.answers[1].logits, llm::reference(model, weights, DType::f32, {{4, 5}}, 1)).passed());
  CHECK(pass.answers[2].logits.size() == 0);

  const auto refusal = [&](const std::vector<llm::Feed>& feeds) {
    return error_of<InputError>([&] { decoder.forward(feeds); });
  };
  CHECK(refusal({{1, {1, 1}}}) == "sequence 1 has 8 tokens and cannot take 2 more: the capacity is 9");
  CHECK(refusal({{3, {1}}}) == "there is no sequence 3; this Decoder has 0 to 2");
  CHECK(refusal({{0, {1}}, {0, {1}}}) == "sequence 0 is fed twice");
  CHECK(refusal({{0, {47}}}) == "token 47 is outside the vocabulary, which is 0 to 46");
  CHECK(decoder.length(0) == 1);
}

Result leg_of(Duration latency) {
  Result result;
  result.latency = latency;
  result.add_operator({"work", 1, latency});
  return result;
}

TEST_CASE("a pipeline's stages work at once, and a hand-over takes both") {
  llm::Pipeline pipeline{2};
  const auto pass = [] { return std::vector{leg_of(10ns), leg_of(1ns), leg_of(30ns)}; };
  const llm::Pipeline::Moment first = pipeline.add(pass(), {});
  CHECK(first.time == 41ns);
  CHECK(pipeline.add(pass(), {}).time == 41ns + 31ns);
  // This one needs the first's answer, and finds the first stage free at 42 ns.
  CHECK(pipeline.add({leg_of(50ns), leg_of(1ns), leg_of(2ns)}, first).time == 42ns + 53ns);
  CHECK(pipeline.result().latency == 95ns);
  CHECK(pipeline.result().operators.at(0).time == 41ns + 41ns + 53ns);
}

TEST_CASE("a pipeline's schedule is what simulating its stages together gives, and explains itself") {
  const LlmTrial trial{tiny("qwen3"), {.pp = 2}, {.batch = 3, .prompt = 8, .microbatches = 3}};
  const Result composed = trial.run({.values = false, .explain = true}).result;

  Context ctx{trial.topology, {.values = false}};
  llm::Decoder decoder{ctx, trial.model, trial.job.setup(trial.plan, trial.dtype)};
  const Result together = ctx.overlap("passes", [&] {
    for (Index sequence = 0; sequence < 3; ++sequence) decoder.forward({{sequence, Tokens(8)}});
  });
  CHECK(composed.latency == together.latency);

  Duration path{};
  for (const Explanation::Line& line : composed.explanation.value().by_line) path += line.time;
  CHECK(path == composed.latency);
}

TEST_CASE("a harness's own kernel takes an operator's place") {
  LlmTrial trial{tiny("llama"), {.tp = 2}, {.prompt = 4}};
  llm::Operators operators;
  operators.gate = [](Context& ctx, const Tensor& gate, const Tensor& up, const Tensor& out, rowwise::Activation) {
    return ctx.launch("relu_gate", rowwise::gate_kernel, gate, up, out, rowwise::Activation::relu);
  };
  Context ctx{trial.topology};
  const model::Weights weights = model::random_weights(trial.model, 3);
  llm::Decoder decoder{ctx, trial.model, trial.job.setup(trial.plan, DType::f32), weights, operators};
  const HostArray logits = generate(decoder, trial.job, trial.texts()).logits.at(0);
  CHECK(!verify(logits, llm::reference(trial.model, weights, DType::f32, trial.texts(), 1)).passed());
  for (model::Layer& layer : trial.model.layers) layer.mlp.value().activation = model::Activation::relu;
  CHECK(verify(logits, llm::reference(trial.model, weights, DType::f32, trial.texts(), 1)).passed());
}

}  // namespace
}  // namespace kernbench::test
