#include "attention/trial.hpp"
#include "kernbench/kernels/attention/bench.hpp"
#include "kernbench/kernels/attention/folder.hpp"
#include "kernbench/kernels/attention/rank.hpp"

namespace kernbench::attention::test {
namespace {

/// Each rank folds the keys that it holds, the latest first.
Task<> latest_first(TLContext& tl, const Rank& rank) {
  Folder folder{tl, rank.layer(), rank.tiling()};
  for (const Index turn : rank.turns(tl)) {
    const Job job = rank.job(turn);
    for (const Range tiles : rank.blocks(tl, job)) {
      const Block block = rank.block(job, tiles);
      const Range seen = rank.seat.keys.local(block.keys_seen());
      const Blocks key_tiles = blocks(seen.count, rank.tiling().keys);
      co_await folder.begin(block);
      for (Index i = key_tiles.size() - 1; i >= 0; --i) {
        Folder::Keys* const kv = co_await folder.take(rank.seat.keys, part_of(seen, key_tiles[i]));
        rank.load_keys(tl, job, *kv);
        co_await folder.fold(*kv);
      }
      co_await folder.finish();
    }
  }
  co_await folder.done();
}

}  // namespace

TEST_CASE("a harness adds its own schemes as panels, with a stock kernel or its own") {
  BenchRegistry benches;
  add_attention_benches(benches, {{"pe_ring", {Sharing::split_queries, Sharing::ring}},
                                  {"latest_first", {Sharing::split_queries, Sharing::reduce, false, latest_first}}});
  const std::vector<Row> rows = run_study(benches.at("gqa-prefill"), {.panels = {"pe_ring", "latest_first"},
                                                                      .params = {{"T_q", "9"},
                                                                                 {"S_kv", "37"},
                                                                                 {"d_head", "8"},
                                                                                 {"C", "2"},
                                                                                 {"P", "3"},
                                                                                 {"tile_kv", "4"},
                                                                                 {"causal", "true"}}});
  REQUIRE(rows.size() == 2);
  for (const Row& row : rows) CHECK(row.findings.check.value().passed());
}

TEST_CASE("a scheme that would miss keys is refused") {
  const auto refusal = [](const Scheme& scheme) { return error_of<InputError>([&] { plan_of({.scheme = scheme}); }); };
  CHECK(refusal({.pes = {.splits_keys = true}}) == "this scheme's PEs split the keys, and so must rotate or merge");
  CHECK(refusal({.kernel = keep_keys}) == "this scheme's cubes rotate their keys, which takes the kernel pass_keys");
  CHECK(refusal({Sharing::ring_and_merge}) == Has{"takes the kernel pass_queries"});
}

TEST_CASE("every scheme with a stock kernel is refused or right" * doctest::test_suite("slow")) {
  const auto sharing = [](unsigned bits) {
    const auto bit = [bits](unsigned place) { return (bits >> place & 1U) != 0; };
    return Sharing{bit(0), bit(1), bit(2), bit(3), bit(4), bit(5)};
  };
  const Problem problem{
      .t_q = 7, .s_kv = 13, .h_q = 2, .d_head = 4, .dtype = DType::f32, .causal = true, .sinks = true};
  Index right = 0;
  for (const auto kernel : {keep_keys, pass_keys, pass_queries}) {
    for (unsigned bits = 0; bits < 1U << 13U; ++bits) {
      const Scheme scheme{sharing(bits), sharing(bits >> 6U), bits >> 12U != 0, kernel};
      try {
        validate(scheme);
      } catch (const InputError&) {
        continue;
      }
      CAPTURE(bits);
      const Trial trial = try_values({.problem = problem, .scheme = scheme, .cubes = 3, .pes = 2});
      right += trial.error <= trial.tolerance ? 1 : 0;
      CHECK(trial.error <= trial.tolerance);
    }
  }
  CHECK(right > 150);
}

}  // namespace kernbench::attention::test
