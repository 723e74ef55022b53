#include "kernbench/kernels/rowwise/argmax.hpp"

#include <fmt/format.h>

#include <limits>

#include "kernbench/kernels/reshard/teams.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {
namespace {

/// Each is a value and its column, for every row. A value that is NaN never wins.
Task<> keep_better(TLContext& tl, ccl::Tiles best, ccl::Tiles other) {
  const auto scope = tl.scratch_scope();
  const Pending<Tile> larger = tl.gt(other[0], best[0]);
  const Pending<Tile> equal = tl.eq(other[0], best[0]);
  const Tile wins = co_await tl.lt(other[1], best[1]);
  const Tile is_equal = co_await equal;
  const Tile is_larger = co_await larger;
  co_await tl.fma(wins, is_equal, is_larger, wins);
  const Pending<Tile> value = tl.where(wins, other[0], best[0], best[0]);
  co_await tl.where(wins, other[1], best[1], best[1]);
  co_await value;
}

/// Folds some columns, which start at `first` of the tensor, into `best`.
Task<> search(TLContext& tl, TensorRef block, Index first, ccl::Tiles best) {
  const auto scope = tl.scratch_scope();
  const Tile values = co_await tl.load(block);
  const Pending<Tile> largest = tl.max(values, 1, DType::f32);
  const Tile column = co_await tl.argmax(values, 1);
  co_await tl.add(column, first, column);
  const Tile value = co_await largest;
  co_await keep_better(tl, best, {value, column});
}

}  // namespace

Task<> argmax_kernel(TLContext& tl, TensorRef x, TensorRef out, ccl::Group team) {
  if (x.size() == 0) co_return;
  const Positions& columns = x.part().cols;
  // Every PE of a team must cut the rows alike, whatever its share of the columns.
  constexpr Bytes each_row = 256;
  const Index height = std::max<Index>(std::min(tl.topology().scratch_bytes() / 4, 64 * kib) / each_row, 1);
  for (const Range rows : tl.rounds("argmax rows", blocks(x.shape()[0], height))) {
    const auto scope = tl.scratch_scope();
    const Tile value = co_await tl.full({rows.count}, -std::numeric_limits<double>::infinity());
    const Tile column = co_await tl.full({rows.count}, static_cast<double>(columns[0]), DType::i32);
    const Index width = std::max<Index>(tl.scratch_available() / 2 / rows.count / size_of(x.dtype()), 1);
    for (Index done = 0; done < columns.size();) {
      const Range stretch = columns.stretch(done);
      const Index count = std::min(stretch.count, width);
      co_await search(tl, x.rows(rows).cols(done, count), stretch.first, {value, column});
      done += count;
    }
    co_await ccl::all_reduce_state(tl, team, {value, column}, keep_better, ccl::TreeShape::tree);
    co_await tl.store(out.rows(rows), column);
  }
}

Result argmax(Context& ctx, const Tensor& x, const Tensor& out) {
  require_matrix(x, "argmax's x");
  require_summed(x, "argmax's x");
  if (x.shape()[1] < 1 || x.shape()[1] > std::numeric_limits<std::int32_t>::max() || out.dtype() != DType::i32) {
    throw InputError(fmt::format("argmax needs from 1 to 2^31 - 1 columns and an out of i32, got {} and {}",
                                 x.shape()[1], name_of(out.dtype())));
  }
  require_sharding(out, rows_vector_beside(x.sharding()), "argmax's out");
  const Teams teams{ctx, row_teams(x.sharding(), "argmax's x")};
  const auto kernel = [teams](TLContext& tl, TensorRef values, TensorRef columns) {
    return argmax_kernel(tl, values, columns, teams.of(tl.pe()));
  };
  return ctx.launch_on(x.pes(), "argmax", Reuse{.own_links = true}, kernel, x, out);
}

std::vector<double> argmax_reference(const HostArray& x) {
  const std::vector<double> values = x.to<double>();
  std::vector<double> columns;
  for (const Range row : blocks(x.size(), x.shape()[1])) {
    const auto first = values.begin() + row.first;
    columns.push_back(static_cast<double>(std::max_element(first, first + row.count) - first));
  }
  return columns;
}

}  // namespace kernbench::rowwise
