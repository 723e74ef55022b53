#include "kernbench/kernels/gemm/multicast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "kernbench/ccl/group.hpp"
#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/share.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::gemm {

/// A row or a column of the grid, over which one factor's K is spread.
struct GridLine {
  ccl::Group group;
  /// What each rank holds of K.
  std::vector<Range> depths;

  /// `part_of` takes a stretch of K from this PE's own shard.
  template <class PartOf>
  Pending<Tile> fetch(TLContext& tl, Range depth, const Tile& into, PartOf part_of) const {
    // The whole line has the same share of the output's other axis, so all of it skips an empty block.
    if (into.size() == 0) return Pending<Tile>{{}, into};
    const auto held =
        std::ranges::partition_point(depths, [&](Range own) { return own.count > 0 && own.end() <= depth.first; });
    const Port port = group.multicast(held - depths.begin());
    if (port.peer() != tl.pe()) return tl.recv(port, into);
    return tl.load(part_of(Range{depth.first - held->first, depth.count}), port, into);
  }
};

namespace {

/// `count` PEs of the plan, `stride` apart. `axis` is K's in `factor`.
GridLine line_of_grid(Context& ctx, const GridPlan& plan, Index first, Index count, Index stride,
                      const Sharding& factor, Positions Part::*axis) {
  std::vector<PeId> pes;
  std::vector<Range> depths;
  for (Index i = 0; i < count; ++i) {
    pes.push_back(plan.pes[first + i * stride]);
    depths.push_back((factor.part_of(pes.back())->*axis).span());
  }
  return {ccl::Group{ctx, std::move(pes)}, std::move(depths)};
}

/// Exactly, since a PE whose block of the output is empty still reads its shard's shape.
void require_as_planned(const Tensor& tensor, const Sharding& wanted, std::string_view role) {
  require_sharding(tensor, wanted, role);
  if (tensor.parts() != wanted.parts())
    throw InputError(fmt::format("{} must be placed with the plan's own layout, empty shards included", role));
}

/// The machine that blocks are chosen for. Where multicasts are slow, small steps would seem to shorten the pipeline's
/// ends at no cost, so the way across the cube and back counts too.
Topology fed_by_multicast(Topology topology) {
  if (!topology.limits_multicast()) return topology;
  CubeConfig& cube = topology.cube;
  topology.pe.port_gb_s = cube.multicast_gb_s;
  cube.hbm.latency_ns += static_cast<double>(2 * (cube.pes.rows + cube.pes.cols)) * cube.link.latency_ns;
  return topology;
}

}  // namespace

Grid grid_of(Index pes, Grid wanted) {
  Grid found{0, 0};
  for (Index rows = 1; rows <= pes; ++rows) {
    const Grid grid{rows, pes / rows};
    if (grid.size() != pes || (wanted.rows > 0 && rows != wanted.rows) || (wanted.cols > 0 && grid.cols != wanted.cols))
      continue;
    if (found.rows == 0 || rows <= grid.cols) found = grid;
  }
  if (found.rows == 0) throw InputError(fmt::format("the splits of M and N must multiply to the {} PEs", pes));
  return found;
}

GridPlan plan_multicast(const Work& whole, const std::vector<PeId>& pes, Grid grid, const Topology& topology,
                        const CostModel& cost, TileSize block) {
  if (whole.coding.packed() || whole.coding.scale_cols != 1 || whole.coding.first_k != 0)
    throw InputError("a product on a grid takes unpacked weights, with a scale for each column");
  const auto [m, k, n] = whole.size;
  const Layout of_output{pes, {Cut::rows(grid.rows), Cut::cols(grid.cols)}};
  Work each = whole;
  each.size = {ceil_div(m, grid.rows), k, ceil_div(n, grid.cols)};

  // A step lies on one PE, and every PE should hold some.
  const Index shortest = ceil_div(k, std::max(grid.rows, grid.cols));
  const Topology fed = fed_by_multicast(topology);
  const auto choose = [&] { return choose_blocks(each, block, fed, cost, topology.scratch_bytes()).block; };
  if (block.k == 0 && choose().k > shortest) block.k = std::max<Index>(shortest, 1);
  block = choose();
  const Index unit = whole.group_size > 0 && whole.group_size < k ? whole.group_size : block.k;

  Operands<Sharding> layouts{Layout{pes, {Cut::rows(grid.rows), Cut::cols(grid.cols, unit)}}.of({m, k}),
                             Layout{pes, {Cut::rows(grid.rows, unit), Cut::cols(grid.cols)}}.of({k, n}),
                             of_output.of({m, n})};
  if (takes(whole.epilogue, "bias"))
    layouts.bias = Layout{pes, {Cut::replicas(grid.rows), Cut::rows(grid.cols)}}.of({n});
  if (takes(whole.epilogue, "scale")) {
    const Index groups = whole.group_size > 0 ? ceil_div(k, whole.group_size) : 1;
    layouts.scale = Layout{pes, {Cut::replicas(grid.rows), Cut::cols(grid.cols)}}.of({groups, n});
  }
  if (takes(whole.epilogue, "residual")) layouts.residual = layouts.out;
  return {pes, grid, std::move(layouts), each, block, scratch_needed(each, block)};
}

struct GridProduct::Lines {
  std::vector<GridLine> rows;
  std::vector<GridLine> cols;
};

GridProduct::GridProduct(Context& ctx, const Tensors& operands, GridPlan planned)
    : tensors(operands), plan(std::move(planned)) {
  ctx.topology().require_compute("gemm");
  const Work& each = plan.each;
  static_cast<void>(bind(each.epilogue, shards_on(0, tensors)));
  require_as_planned(tensors.a, plan.layouts.a, "a");
  require_as_planned(tensors.b, plan.layouts.b, "b");
  require_as_planned(tensors.out, plan.layouts.out, "out");
  if (takes(each.epilogue, "bias")) require_as_planned(tensors.bias, plan.layouts.bias, "bias");
  if (takes(each.epilogue, "scale")) require_as_planned(tensors.scale, plan.layouts.scale, "scale");
  if (takes(each.epilogue, "residual")) require_as_planned(tensors.residual, plan.layouts.residual, "residual");
  if (tensors.a.dtype() != each.a_dtype || tensors.b.dtype() != each.b_dtype || tensors.out.dtype() != each.out_dtype)
    throw InputError("a, b and out must have the types that the product was planned for");

  Lines made;
  const auto [rows, cols] = plan.grid;
  for (Index row = 0; row < rows; ++row)
    made.rows.push_back(line_of_grid(ctx, plan, row * cols, cols, 1, plan.layouts.a, &Part::cols));
  for (Index col = 0; col < cols; ++col)
    made.cols.push_back(line_of_grid(ctx, plan, col, rows, cols, plan.layouts.b, &Part::rows));
  lines = std::make_shared<const Lines>(std::move(made));
}

Task<> multicast_kernel(TLContext& tl, const GridProduct& product) {
  const GridPlan& plan = product.plan;
  const Tensors& all = product.tensors;
  const PeId pe = tl.pe();
  const Index rank = plan.layouts.out.part_of(pe) - plan.layouts.out.parts().data();
  const GridLine& row = product.lines->rows[rank / plan.grid.cols];
  const GridLine& col = product.lines->cols[rank % plan.grid.cols];
  const Operands<TensorRef> own = shards_on(pe, all);
  const Supply::Fetch a = [&](const Region& block, const Tile& into) {
    return row.fetch(tl, block.cols, into, [&](Range depth) { return own.a.rows(block.rows).cols(depth); });
  };
  const Supply::Fetch b = [&](const Region& block, const Tile& into) {
    return col.fetch(tl, block.rows, into, [&](Range depth) { return own.b.rows(depth).cols(block.cols); });
  };
  const Supply supply{plan.each, a, b};
  co_await blocked_kernel(tl, own, plan.each.epilogue, plan.block, {}, &supply);
}

Result launch_multicast(Context& ctx, const Tensors& tensors, const GridPlan& plan) {
  const auto product = std::make_shared<const GridProduct>(ctx, tensors, plan);
  const Key key{tensors.a,        tensors.b,          tensors.out,          tensors.bias, tensors.scale,
                tensors.residual, plan.each.epilogue, plan.each.group_size, plan.block,   plan.grid.rows};
  return ctx.launch_on(plan.pes, "gemm", Reuse{key, {}, true},
                       [product](TLContext& tl) { return multicast_kernel(tl, *product); });
}

}  // namespace kernbench::gemm
