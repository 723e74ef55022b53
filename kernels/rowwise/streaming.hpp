#pragma once

#include <algorithm>
#include <array>

#include "kernbench/kernbench.hpp"
#include "kernbench/tl/select.hpp"

// What the row-wise operators share: a shard goes through scratch a block at a time.

namespace kernbench::rowwise {

/// What a block needs of scratch, and how it may be cut.
struct Footprint {
  Bytes each_element = 0;
  /// So many columns stay together.
  Index unit = 1;
  Bytes each_row = 0;
  Bytes each_block = 0;
  Index most_rows = Shape::max_elements;
};

/// A shard's blocks, row by row.
struct Tiling {
  /// Enough that HBM is busy with one block while another waits for its latency and a third is computed.
  static constexpr Index most_workers = 3;

  /// The blocks are as large as `scratch` allows, up to a size that hides the fixed costs. If not even one unit fits,
  /// it is one unit all the same.
  Tiling(Index shard_rows, Index shard_cols, const Footprint& footprint, Bytes scratch);

  [[nodiscard]] Index size() const { return rows.size() * cols.size(); }
  [[nodiscard]] Region operator[](Index i) const { return {rows[i / cols.size()], cols[i % cols.size()]}; }

  Blocks rows{0, 1};
  Blocks cols{0, 1};
  Index workers = 1;
  bool fits = true;
};

/// A matrix as it is, and a vector as one row.
inline TensorRef as_matrix(const TensorRef& ref) {
  return ref.view().rank == 2 ? ref : ref.broadcast_to({1, ref.size()});
}

inline TensorRef block_of(const TensorRef& ref, const Region& block) {
  return as_matrix(ref).rows(block.rows).cols(block.cols);
}

/// For a launch in which each PE writes its shard of `out`, from the views of its own slice that `inputs(pe, shard)`
/// has in its Key. `settings` has every argument that changes which commands the kernel issues.
template <class Inputs>
Reuse local_work(const Tensor& out, Key settings, Inputs inputs) {
  const auto key_of = [=](PeId pe) {
    const TensorRef own = out.on(pe);
    return own.size() == 0 ? Key{} : Key{own, inputs(pe, own)};
  };
  return {std::move(settings), each_pe_alone(out.pes(), key_of)};
}

KERNBENCH_BEGIN_GENERIC_COROUTINES
template <class Body>
Task<> every_nth_block(TLContext& tl, const Tiling* tiling, Index first, const Body* body) {
  const auto block = [=](Index turn) { return (*tiling)[first + turn * tiling->workers]; };
  const auto elements = [=](Index turn) { return block(turn).rows.count * block(turn).cols.count; };
  for (const Index turn : tl.rounds("row-wise blocks", ceil_div(tiling->size() - first, tiling->workers), elements)) {
    const auto scope = tl.scratch_scope();
    co_await (*body)(tl, block(turn));
  }
}

/// Awaits `body(tl, block)`, in a scratch scope, for every block of `shard`. Several are under way at once.
template <class Body>
Task<> for_each_block(TLContext& tl, TensorRef shard, Footprint footprint, const Body& body) {
  const Tiling tiling{shard.view().rows, shard.view().cols, footprint, tl.scratch_available()};
  const Bytes arena = tl.scratch_available() / tiling.workers / 4 * 4;
  std::array<Pending<>, Tiling::most_workers> others;
  for (Index i = 1; i < tiling.workers; ++i) others[i] = tl.spawn(arena, every_nth_block<Body>, &tiling, i, &body);
  co_await every_nth_block(tl, &tiling, 0, &body);
  for (const Pending<>& other : others) co_await other;
}
KERNBENCH_END_GENERIC_COROUTINES

}  // namespace kernbench::rowwise
