#include <algorithm>

#include "attention/trial.hpp"
#include "kernbench/base/random.hpp"

namespace kernbench::attention::test {
namespace {

Scheme any_scheme(Random& random) {
  if (random.below(2) == 0) return (random.below(2) == 0 ? prefill_cases : decode_cases)[random.below(4)];
  for (;;) {
    const Scheme scheme{static_cast<Sharing>(random.below(6)), static_cast<Sharing>(random.below(6)),
                        random.below(2) == 0};
    if (!rotates(scheme.cubes) || !rotates(scheme.pes)) return scheme;
  }
}

Problem any_problem(Random& random) {
  Problem problem{.batch = random.between(1, 3), .t_q = random.between(1, 24), .s_kv = random.between(1, 90)};
  problem.h_kv = random.between(1, 3);
  problem.h_q = problem.h_kv * random.between(1, 5);
  problem.d_head = random.between(1, 24);
  problem.dtype = std::array{DType::f16, DType::bf16, DType::f32}[random.below(3)];
  problem.causal = random.below(2) == 0;
  if (random.below(3) == 0) problem.d_v = random.between(1, 24);
  if (random.below(3) == 0) problem.window = random.between(1, 40);
  if (random.below(4) == 0) problem.scale = 0.01 + 3 * random.uniform();
  if (random.below(4) == 0) problem.softcap = 0.5 + 30 * random.uniform();
  if (random.below(2) == 0) {
    for (Index i = 0; i < problem.batch; ++i) problem.kv_lens.push_back(random.between(0, problem.s_kv));
  }
  return problem;
}

/// Small machines, so that groups span SIPs and take turns, blocks are short and messages outgrow their queues.
void try_random_settings(std::uint64_t seed) {
  CAPTURE(seed);
  Random random{seed};
  Topology topology;
  topology.system.sips = random.between(1, 2);
  topology.sip.cubes = {random.between(1, 2), random.between(1, 3)};
  topology.cube.pes = {random.between(1, 2), random.between(1, 3)};
  topology.pe.ipcq = {.slots = random.between(1, 2), .slot_kib = 1};

  Settings settings{.problem = any_problem(random), .scheme = any_scheme(random)};
  settings.cubes = random.between(1, std::min<Index>(topology.cube_count(), 6));
  settings.pes = random.between(1, topology.pes_per_cube());
  settings.reduce = random.below(2) == 0 ? ccl::TreeShape::chain : ccl::TreeShape::tree;
  if (random.below(2) == 0) {
    settings.tile_q = random.between(3, 20);
    settings.tile_kv = random.between(3, 20);
  } else {
    topology.pe.tcm.scratch_kib = random.between(6, 32);
  }

  const Inputs inputs = random_inputs(settings.problem, seed);
  const Trial plain = try_on(inputs, settings, {.sanitize = true}, topology);
  CHECK(plain.error <= plain.tolerance);
  CHECK(try_timing(settings, topology).result.latency == plain.result.latency);
  CHECK(try_on(inputs, settings, {.sanitize = true, .jitter = seed}, topology).output == plain.output);
}

void try_every_case(const Problem& problem, Index cubes, Index pes) {
  for (const auto& cases : {prefill_cases, decode_cases}) {
    for (const Scheme& scheme : cases) {
      const Trial trial = try_values({.problem = problem, .scheme = scheme, .cubes = cubes, .pes = pes, .tile_kv = 16});
      CHECK(trial.error <= trial.tolerance);
      CHECK(trial.tolerance <= (problem.dtype == DType::f32 ? 5e-4 : 2e-3));
    }
  }
}

}  // namespace

TEST_CASE("random problems, schemes and machines match the reference, also under jitter") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) try_random_settings(seed);
}

TEST_CASE("many more random problems match the reference" * doctest::test_suite("slow")) {
  for (std::uint64_t seed = 60; seed < 600; ++seed) try_random_settings(seed);
}

TEST_CASE("fewer keys than ranks") { try_every_case({.t_q = 2, .s_kv = 5, .d_head = 16}, 8, 8); }

TEST_CASE("28 query heads on 4 KV heads, and 71 on 1") {
  try_every_case({.t_q = 5, .s_kv = 50, .h_q = 28, .h_kv = 4, .d_head = 16, .causal = true}, 2, 3);
  try_every_case({.t_q = 5, .s_kv = 50, .h_q = 71, .h_kv = 1, .d_head = 16, .causal = true}, 2, 3);
}

TEST_CASE("a causal edge and a window's edge inside one tile") {
  try_every_case({.t_q = 21, .s_kv = 45, .h_q = 3, .d_head = 16, .causal = true, .window = 5}, 2, 2);
}

TEST_CASE("scores in the hundreds neither overflow nor lose the answer") {
  try_every_case({.t_q = 6, .s_kv = 100, .d_head = 16, .dtype = DType::f16, .scale = 30}, 2, 2);
  try_every_case({.t_q = 6, .s_kv = 100, .d_head = 16, .dtype = DType::f32, .scale = 30}, 2, 2);
}

TEST_CASE("rows that see no key are exactly zero") {
  // The first sequence is empty, and the first 4 tokens of the second come before its 2 keys.
  const Problem problem{.batch = 2, .t_q = 6, .s_kv = 9, .h_q = 2, .d_head = 8, .kv_lens = {0, 2}, .causal = true};
  for (const auto& cases : {prefill_cases, decode_cases}) {
    for (const Scheme& scheme : cases) {
      const Trial trial = try_values({.problem = problem, .scheme = scheme, .cubes = 2, .pes = 2});
      const std::vector<float> output = trial.output.to<float>();
      CHECK(std::find_if(output.begin(), output.end(), [](float x) { return x != 0; }) - output.begin() == 10 * 16);
      CHECK(trial.error <= 2e-3);
    }
  }
}

}  // namespace kernbench::attention::test
