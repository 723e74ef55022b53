#include "ccl/harness.hpp"

namespace kernbench::test {
namespace {

struct FourRanks {
  /// The error when each runs `body(tl, rank, tile of 8 f32)`. The group must work afterwards.
  template <class Body>
  std::string error(Body body) {
    std::string message = error_of<KernelError>([&] {
      ctx.launch_on(group.pes(), "mistake", [&](TLContext& tl) -> Task<> {
        const Tile tile = co_await tl.zeros({8}, DType::f32);
        co_await body(tl, group.rank_of(tl.pe()), tile);
      });
    });
    const Tensor data = dealt(ctx, group, {1, 2, 3, 4});
    ccl::launch(ctx, group, Operation::all_reduce, data, data);
    CHECK(ctx.to_host<float>(data) == std::vector<float>(4, 10));
    return message;
  }

  /// The error when rank 2 makes the call `odd` and the others `usual`.
  template <class Usual, class Odd>
  std::string disagreement(Usual usual, Odd odd) {
    return error([&](TLContext& tl, Index rank, Tile tile) { return rank == 2 ? odd(tl, tile) : usual(tl, tile); });
  }

  auto summing(Index elements, ccl::ReduceOp op = ccl::ReduceOp::sum) const {
    return [ranks = group, elements, op](TLContext& tl, Tile tile) {
      return ccl::all_reduce(tl, ranks, tile.rows(0, elements), op);
    };
  }

  Context ctx{default_topology()};
  Group group{ctx, pes_from(4, 4)};
};

Task<> call_nothing(TLContext& /*tl*/, Tile /*tile*/) { co_return; }

}  // namespace

TEST_CASE_FIXTURE(FourRanks, "ranks that disagree are both named, with their calls and lines") {
  const std::string sizes = disagreement(summing(8), summing(7));
  CHECK(sizes ==
        Has{"ranks disagree on their group's call 1: rank 0 (sip0.cube0.pe4) called all_reduce([8] f32, sum) at "});
  CHECK(sizes == Has{", but rank 2 (sip0.cube0.pe6) called all_reduce([7] f32, sum) at "});
  CHECK(sizes == Has{"errors_test.cpp:"});
  CHECK_FALSE(sizes == Has{"kernbench/ccl/"});

  CHECK(disagreement(summing(0), summing(8)) == Has{"rank 0 (sip0.cube0.pe4) called all_reduce([0] f32, sum)"});
  CHECK(disagreement(summing(8), summing(8, ccl::ReduceOp::max)) == Has{"pe6) called all_reduce([8] f32, max)"});
  CHECK(disagreement(summing(8), [&](TLContext& tl, Tile /*tile*/) {
          return ccl::all_reduce(tl, group, tl.empty({8}, DType::i32));
        }) == Has{"pe6) called all_reduce([8] i32, sum)"});
  CHECK(disagreement(summing(8), [&](TLContext& tl, Tile /*tile*/) { return ccl::barrier(tl, group); }) ==
        Has{"pe6) called barrier("});
  CHECK(error([&](TLContext& tl, Index rank, Tile tile) { return ccl::broadcast(tl, group, tile, 3 - rank); }) ==
        Has{"rank 1 (sip0.cube0.pe5) called broadcast([8] f32, root 2)"});
  CHECK(error([&](TLContext& tl, Index rank, Tile tile) -> Task<> {
          co_await ccl::barrier(tl, group);
          co_await ccl::broadcast_state(tl, group, {tile, tl.empty({rank == 3 ? 0 : 1}, DType::f32)});
        }) == Has{"call 2: rank 0 (sip0.cube0.pe4) called broadcast_state([8] f32, [1] f32, chain, root 0)"});
}

TEST_CASE_FIXTURE(FourRanks, "a rank that never calls is named, whether or not the others would hang") {
  for (const Index elements : {0, 8}) {
    const std::string message = disagreement(summing(elements), call_nothing);
    CHECK(message == Has{"rank 0 (sip0.cube0.pe4) called all_reduce("});
    CHECK(message == Has{"but rank 2 (sip0.cube0.pe6) never made that call"});
  }
}

TEST_CASE_FIXTURE(FourRanks, "buffers that do not suit the operation are refused") {
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::all_gather(tl, group, tile, tl.empty({31}, DType::f32));
        }) == Has{"all_gather of 8 elements from each of 4 ranks needs an output of 32, got 31"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::reduce_scatter(tl, group, tile.rows(0, 7), tile.rows(7, 1));
        }) == Has{"reduce_scatter needs elements that divide among its 4 ranks, got 7"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::all_reduce(tl, group, tile, tl.empty({8}, DType::f16));
        }) == Has{"all_reduce needs an input and an output of one type, got f32 and f16"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) { return ccl::reduce(tl, group, tile, {}); }) ==
        Has{"reduce needs an output on rank 0"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) { return ccl::broadcast(tl, group, tile, 4); }) ==
        Has{"broadcast needs a root from 0 to 3, got 4"});
}

TEST_CASE_FIXTURE(FourRanks, "an overlap that could lose data is refused") {
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) { return ccl::all_to_all(tl, group, tile, tile); }) ==
        Has{"all_to_all's input and output overlap; it cannot work in place"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::all_reduce(tl, group, tile.rows(0, 7), tile.rows(1, 7));
        }) == Has{"they may only be the very same elements"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::all_gather(tl, group, tile.rows(0, 2), tile);
        }) == Has{"the input may only be this rank's block of the output"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::reduce_scatter(tl, group, tile, tile.rows(0, 2));
        }) == Has{"the output may only be this rank's block of the input"});
}

TEST_CASE_FIXTURE(FourRanks, "a Group that cannot serve the call is refused") {
  const auto gathering_on = [&](Group other) {
    return error(
        [&](TLContext& tl, Index rank, Tile tile) { return ccl::all_gather(tl, other, tile.rows(2 * rank, 2), tile); });
  };
  Context elsewhere{default_topology()};
  CHECK(gathering_on({}) == Has{"all_gather was given a default-constructed Group"});
  CHECK(gathering_on({elsewhere, group.pes()}) == Has{"all_gather was given a Group of another Context"});
  CHECK(gathering_on({ctx, pes_from(0, 4)}) == Has{"all_gather was called on a PE that is not in its Group"});
  CHECK(gathering_on({ctx, group.pes(), {.algorithm = "tree"}}) ==
        Has{"the algorithm 'tree' has no all_gather; it has: all_reduce, broadcast, reduce"});
}

TEST_CASE_FIXTURE(FourRanks, "two collectives at once on one Group are refused") {
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) -> Task<> {
          const Pending<> beside = tl.spawn(kib, summing(8), tile);
          co_await ccl::barrier(tl, group);
          co_await beside;
        }) == Has{"on the same Group was under way; collectives that overlap need a Group each"});
}

TEST_CASE_FIXTURE(FourRanks, "a lack of scratch comes with its remedy, and a merge's exception comes through") {
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile /*tile*/) -> Task<> {
          const Tile large = co_await tl.zeros({1000 * kib / 4}, DType::f32);
          co_await ccl::all_reduce(tl, group, large);
        }) ==
        Has{"all_reduce needs up to 8 buffers of 31.25 KiB, and scratch has room for 0; lower the Group's chunk_kib"});
  CHECK(error([&](TLContext& tl, Index /*rank*/, Tile tile) {
          return ccl::all_reduce(tl, group, tile,
                                 [](TLContext&, Tile, Tile) -> Task<> { throw Error("no merge today"); });
        }) == Has{"no merge today"});
}

TEST_CASE_FIXTURE(FourRanks, "a Group checks its PEs and settings when it is made") {
  const auto making = [&](const std::vector<PeId>& pes, const ccl::Settings& settings) {
    return error_of<InputError>([&] { return Group{ctx, pes, settings}; });
  };
  CHECK(making({}, {}) == "expected at least one PE, got none");
  CHECK(making({1, 9, 1}, {}) == "PE 1 (sip0.cube0.pe1) is listed twice");
  CHECK(making({512}, {}) == "there is no PE 512; this machine has PEs 0 to 511");
  CHECK(making({0}, {.algorithm = "rnig"}) == Has{"unknown algorithm 'rnig'"});
  CHECK(making({0}, {.window = 0}) == "window: expected a value from 1 to 1024, got 0");
  CHECK(error_of([&] { return group.rank_of(3); }) == "PE 3 is not in this group");
  CHECK(error_of([&] { return group.pe(4); }) == "there is no rank 4; this group has ranks 0 to 3");
}

}  // namespace kernbench::test
