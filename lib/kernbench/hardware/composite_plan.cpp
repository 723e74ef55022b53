#include "kernbench/hardware/composite_plan.hpp"

#include <algorithm>

namespace kernbench::detail {
namespace {

constexpr Bytes accumulator_element = 4;

bool is_real(const View& view) { return view.present() && !is_integer(view.dtype); }
DType working_type(bool real) { return real ? DType::f32 : DType::i32; }

/// A dot is one tile, and costs no division here.
Index tile_count(Index size, Index tile) { return size <= tile ? 1 : ceil_div(size, tile); }

}  // namespace

Range CompositePlan::k_tile_at(Index first, Index k) const {
  Index count = std::min(tile.k, k - first);
  for (Index i = 0; i < k_tile_ops; ++i) {
    if (const Index group = epilogue[i].group; group > 0) count = std::min(count, group - first % group);
  }
  return {first, count};
}

void CompositePlan::deduce_types(const Op& op) {
  const bool gemm = op.type == OpType::gemm;
  bool real = is_real(op.in[0]) || is_real(op.in[1]);
  if (!gemm) real = real || info_of(op.math).typing == Typing::real;
  if (k_tile_ops == 0) real = real || is_real(op.in[2]);
  product_type = sum_type = working_type(real);
  for (Index i = 0; i < epilogue.size(); ++i) {
    Fused& fused = epilogue[i];
    const bool sums = i + 1 == k_tile_ops;
    real = real || is_real(fused.operand) || info_of(fused.op).typing == Typing::real || (sums && is_real(op.in[2]));
    fused.dtype = working_type(real);
    if (sums) sum_type = fused.dtype;
  }
  result_type = working_type(real);
}

void CompositePlan::lay_out(const Op& op, TileSize largest, Index tiles_in_flight) {
  const bool gemm = op.type == OpType::gemm;
  const View& out = op.out;
  const Index k = gemm ? op.in[0].cols : 0;
  tile = {std::min(largest.m, out.rows), std::min(largest.k, k), std::min(largest.n, out.cols)};
  output_tiles = out.size() == 0 ? 1 : tile_count(out.rows, tile.m) * tile_count(out.cols, tile.n);
  Index k_tiles = 1;
  for (Index end = k_tile_at(0, k).end(); end < k && k_tiles < tiles_in_flight; end = k_tile_at(end, k).end())
    ++k_tiles;
  lanes = std::min(tiles_in_flight, output_tiles * k_tiles);
  accumulators = std::min(lanes, output_tiles);

  const Range rows{0, tile.m};
  const Range cols{0, tile.n};
  const Range depth{0, tile.k};
  in_place = out.space == Space::tcm && out.dtype == result_type;
  lane_bytes = 0;
  for (Index i = 0; i < operands(); ++i) {
    const View& whole = operand(op, i);
    if (whole.space == Space::hbm) {
      const bool grouped = i >= 3 && epilogue[i - 3].group > 0;
      View part = whole.block(grouped ? Range{0, 1} : rows, cols);
      if (gemm && i < 2) part = i == 0 ? whole.block(rows, depth) : whole.block(depth, cols);
      operand_offset[static_cast<std::size_t>(i)] = lane_bytes;
      lane_bytes += round_up(part.distinct().bytes(), accumulator_element);
    } else if (in_place && whole.owner == out.owner && overlap(whole, out)) {
      // Only what the first stage reads, element for element, may be overwritten as the sum builds up.
      in_place = (gemm ? i == 2 : i < 3) && coincide(whole, out);
    }
  }
  streams = lane_bytes > 0 || op.in[0].space == Space::hbm || op.in[1].space == Space::hbm;

  const Bytes one_tile = tile.m * tile.n * accumulator_element;
  partial_offset = lane_bytes;
  if (k_tile_ops > 0) lane_bytes += one_tile;
  staging_offset = accumulator_bytes = in_place ? 0 : one_tile;
  if (out.space == Space::hbm) accumulator_bytes += round_up(tile.m * tile.n * size_of(out.dtype), accumulator_element);
}

}  // namespace kernbench::detail
