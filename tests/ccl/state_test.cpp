#include "ccl/harness.hpp"

namespace kernbench::test {
namespace {

using ccl::Tiles;
using ccl::TreeShape;

/// The state is a largest value and a total.
Task<> merge_top_and_total(TLContext& tl, Tiles into, Tiles other) {
  co_await tl.maximum(into[0], other[0], into[0]);
  co_await tl.add(into[1], other[1], into[1]);
}

using Held = std::vector<std::vector<double>>;

/// Runs `body(tl, top, total)` where rank r begins with r + 1 in both; gives each rank's top and total afterwards.
template <class Body>
Held states_after(Context& ctx, Group group, Index messages, Body body) {
  Held held(group.size());
  const Result result = ctx.launch_on(group.pes(), "state", [&](TLContext& tl) -> Task<> {
    const Index rank = group.rank_of(tl.pe());
    const Tile top = co_await tl.full({1}, static_cast<double>(rank + 1), DType::f16);
    const Tile total = co_await tl.full({3, 100}, static_cast<double>(rank + 1), DType::f32);
    co_await body(tl, top, total);
    const double largest = co_await tl.read(top);
    const std::vector<double> totals = co_await tl.read_all(total);
    CHECK(totals == std::vector<double>(300, totals[0]));
    held[rank] = {largest, totals[0]};
  });
  CHECK(result.count("ipcq_copy") == messages);
  return held;
}

}  // namespace

TEST_CASE("a state is reduced and broadcast with one message a tile and edge") {
  Topology topology;
  topology.pe.ipcq = {.slots = 1, .slot_kib = 1};
  for (const TreeShape shape : {TreeShape::chain, TreeShape::tree}) {
    for (const Index ranks : {1, 2, 7, 64}) {
      Context ctx{topology, sanitized};
      const Group group{ctx, pes_from(100, ranks)};
      const Index root = ranks / 2;
      const auto n = static_cast<double>(ranks);
      const std::vector<double> merged{n, n * (n + 1) / 2};
      CHECK(states_after(ctx, group, 2 * (ranks - 1), [&](TLContext& tl, Tile top, Tile total) -> Task<> {
              co_await ccl::reduce_state(tl, group, {top, total}, merge_top_and_total, shape, root);
            })[root] == merged);
      CHECK(states_after(ctx, group, 2 * (ranks - 1), [&](TLContext& tl, Tile top, Tile total) -> Task<> {
              co_await ccl::broadcast_state(tl, group, {top, total}, shape, root);
            }) == Held(ranks, std::vector<double>(2, static_cast<double>(root + 1))));
      CHECK(states_after(ctx, group, 4 * (ranks - 1), [&](TLContext& tl, Tile top, Tile total) -> Task<> {
              co_await ccl::all_reduce_state(tl, group, {top, total}, merge_top_and_total, shape);
            }) == Held(ranks, merged));
    }
  }
}

TEST_CASE("rotating brings every rank's ragged tile past each rank, either way round") {
  for (const Index ranks : {1, 2, 7}) {
    for (const Index step : {1, -1}) {
      Context ctx{default_topology(), sanitized};
      const Group group{ctx, pes_from(0, ranks)};
      ctx.launch_on(group.pes(), "rotate", [&](TLContext& tl) -> Task<> {
        const Index rank = group.rank_of(tl.pe());
        Tile held = co_await tl.full({rank}, static_cast<double>(rank), DType::f32);
        for (Index turn = 1; turn <= ranks; ++turn) {
          const Index origin = group.ring_rank(rank, -turn * step);
          const Tile coming = tl.empty({origin}, DType::f32);
          const ccl::Rotation rotation = ccl::rotate(tl, group, {held}, {coming}, step);
          co_await rotation.done();
          held = coming;
          const std::vector<double> values = co_await tl.read_all(held);
          CHECK(values == std::vector<double>(origin, static_cast<double>(origin)));
        }
      });
    }
  }
}

TEST_CASE("a rotation is under way while the caller computes on what it sends") {
  Context ctx{default_topology(), timing_only};
  const Group group{ctx, pes_from(0, 8)};
  const Result result = ctx.launch_on(group.pes(), "overlap", [&](TLContext& tl) -> Task<> {
    const Tile keys = tl.empty({64, 128}, DType::f16);
    const Tile next_keys = tl.empty({64, 128}, DType::f16);
    const ccl::Rotation rotation = ccl::rotate(tl, group, {keys}, {next_keys});
    co_await tl.dot(keys, keys.trans());
    co_await rotation.done();
  });
  CHECK(result.latency == 2ns + 2ns + 186ns);  // Only the issue of the send and the receive shows.
}

}  // namespace kernbench::test
