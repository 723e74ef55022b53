#include "kernbench/kernels/rowwise/split_norm.hpp"

#include "kernbench/kernels/reshard/teams.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/norm_steps.hpp"
#include "kernbench/kernels/rowwise/streaming.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench::rowwise {
namespace {

/// Rows of `x`, `piece` columns at a time. They are read twice unless that is all of them.
Task<> normalise_shared_rows(TLContext& tl, TensorRef x, TensorRef weight, TensorRef out, ccl::Group team, Index piece,
                             Norm norm) {
  const auto scope = tl.scratch_scope();
  const Index rows = x.shape()[0];
  const Blocks pieces = blocks(weight.size(), piece);
  const Tile values = tl.empty({rows, pieces[0].count}, x.dtype());
  const Tile work = tl.empty(values.shape(), DType::f32);
  const Tile gain = tl.empty({pieces[0].count}, weight.dtype());
  const Tile factor = co_await tl.zeros({rows, 1});
  Pending<> gain_loaded;
  for (const Range cols : pieces) {
    const auto piece_scope = tl.scratch_scope();
    const Pending<Tile> loading = tl.load(x.cols(cols), values.cols(0, cols.count));
    if (pieces.size() == 1) gain_loaded = tl.load(weight, gain);
    const Tile loaded = co_await loading;
    const Tile squares = co_await tl.mul(loaded, loaded, work.cols(0, cols.count));
    const Tile sums = co_await tl.sum(squares, {1, keep_dims});
    co_await tl.add(factor, sums, factor);
  }
  co_await ccl::all_reduce(tl, team, factor);
  co_await invert_rms(tl, factor, x.whole_shape()[1], norm);
  for (const Range cols : pieces) {
    const auto piece_scope = tl.scratch_scope();
    if (pieces.size() > 1) {
      gain_loaded = tl.load(weight.rows(cols), gain.rows(0, cols.count));
      co_await tl.load(x.cols(cols), values.cols(0, cols.count));
    }
    co_await gain_loaded;
    co_await store_scaled(tl, values.cols(0, cols.count), factor, gain.rows(0, cols.count), work.cols(0, cols.count),
                          out.cols(cols), norm);
  }
}

}  // namespace

Task<> split_rms_norm_kernel(TLContext& tl, TensorRef x, TensorRef weight, TensorRef out, ccl::Group team, Index widest,
                             Norm norm) {
  if (out.size() == 0) co_return;
  x = select_like(x, out);
  weight = select(weight, out.part().cols);
  if (widest < weight.size()) throw InputError("split_rms_norm's `widest` is less than this PE's own columns");
  // Every PE of a team must cut the rows alike. An element takes three tiles, a gain two and a row two.
  constexpr Bytes most_bytes = 5 * size_of(DType::f32);
  const Index elements = std::max<Index>(tl.topology().scratch_bytes() / 2 / (most_bytes + 2 * size_of(DType::f32)), 1);
  for (const Range rows : tl.rounds("shared rows", blocks(out.shape()[0], std::max<Index>(elements / widest, 1)))) {
    co_await normalise_shared_rows(tl, x.rows(rows), weight, out.rows(rows), team, elements, norm);
  }
}

Result split_rms_norm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& out, const Norm& norm) {
  require_matrix(out, "split_rms_norm's out");
  require_summed(out, "split_rms_norm's out");
  require_holding(x, out.sharding(), "split_rms_norm's x");
  const auto own_columns = [](const Part& part) { return Part{part.pe, part.cols}; };
  require_holding(weight, out.sharding().derive({out.shape()[1]}, own_columns), "split_rms_norm's weight");
  Index widest = 1;
  for (const Part& part : out.parts()) widest = std::max(widest, part.cols.size());
  const std::vector<std::vector<PeId>> lists = row_teams(out.sharding(), "split_rms_norm's out");
  const Teams teams{ctx, lists};
  const auto key_of = [=](PeId pe) {
    const TensorRef own = out.on(pe);
    return Key{own, select_like(x.on(pe), own), select(weight.on(pe), own.part().cols)};
  };
  const auto kernel = [=](TLContext& tl, TensorRef from, TensorRef gain, TensorRef to) {
    return split_rms_norm_kernel(tl, from, gain, to, teams.of(tl.pe()), widest, norm);
  };
  return ctx.launch_on(out.pes(), "split_rms_norm", team_work(Key{norm.offset}, lists, key_of), kernel, x, weight, out);
}

}  // namespace kernbench::rowwise
