#pragma once

#include <vector>

#include "kernbench/kernels/gemm/blocking.hpp"
#include "kernbench/kernels/gemm/gemm.hpp"

// A product on a 2-D grid of PEs, in which no factor is replicated (SUMMA). Each PE computes one block of the output.
// Step by step along K, the PE that holds a block of `a` multicasts it along its row of the grid, and the one that
// holds a block of `b` along its column. It runs with `cube.multicast` and without.

namespace kernbench::gemm {

struct GridPlan {
  /// Row after row of `grid`.
  std::vector<PeId> pes;
  Grid grid;
  /// `a`, `b` and `out` are each cut into a block for every PE. K is cut between steps.
  Operands<Sharding> layouts;
  /// The largest share of the output, with all of K, and its blocks.
  Work each;
  TileSize block;
  Bytes scratch = 0;
};

/// Of so many PEs, with the sides that are not 0 in `wanted`. Otherwise the squarest, with no more rows than columns.
/// Throws InputError if there is none.
Grid grid_of(Index pes, Grid wanted = {0, 0});

/// For the `whole` product. Sizes of `block` that are 0 are chosen. Throws InputError unless `pes` fill `grid`.
GridPlan plan_multicast(const Work& whole, const std::vector<PeId>& pes, Grid grid, const Topology& topology,
                        const CostModel& cost, TileSize block = {0, 0, 0});

/// `out = epilogue(a x b)`, in slices or shared memories. Throws InputError for a tensor that is not laid out as
/// planned, or has another type.
Result launch_multicast(Context& ctx, const Tensors& tensors, const GridPlan& plan);

/// A product's checked tensors and its Groups, for a kernel of your own.
struct GridProduct {
  /// Throws as `launch_multicast` does.
  GridProduct(Context& ctx, const Tensors& operands, GridPlan planned);

  struct Lines;
  Tensors tensors;
  GridPlan plan;
  std::shared_ptr<const Lines> lines;
};

/// One PE's share of `launch_multicast`. Every PE of the plan awaits it.
Task<> multicast_kernel(TLContext& tl, const GridProduct& product);

}  // namespace kernbench::gemm
