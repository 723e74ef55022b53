#include "kernbench/kernels/attention/folder.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

namespace kernbench::attention {
namespace detail {

/// A ScratchScope cannot be moved, so an optional one is made in place.
struct FoldScope {
  explicit FoldScope(TLContext& tl) : scope(tl.scratch_scope()) {}

  ScratchScope scope;
};

}  // namespace detail

Folder::Folder(TLContext& tl, const Settings& settings, Index rows, Index keys)
    : tl_(tl),
      settings_(settings),
      gain_(settings.problem.softcap.value_or(settings.problem.score_scale()) * std::numbers::log2e),
      score_buffer_(tl.empty({rows, keys}, DType::f32)),
      weight_buffers_{tl.empty({rows, keys}, settings.problem.dtype), tl.empty({rows, keys}, settings.problem.dtype)} {
  if (settings.problem.causal || settings.problem.window) counting_ = tl.arange(0, rows);
}

Range Folder::visible_keys(const Mask& mask, const QueryTile& queries, const KvTile& kv) {
  const Range seen = kv.stripe.local(mask.keys_seen_by(queries.rows));
  const Index first = std::max(seen.first, kv.keys.first);
  return {first - kv.keys.first, std::max<Index>(std::min(seen.end(), kv.keys.end()) - first, 0)};
}

Task<> Folder::fold(const Mask& mask, QueryTile& queries, KvTile& kv, Range keys) {
  return advance(Fold{mask, &queries, &kv, keys});
}

Task<> Folder::drain() { return advance(std::nullopt); }

Task<> Folder::advance(std::optional<Fold> next) {
  const std::optional<Fold> fold = std::exchange(started_, next);
  if (!fold) {
    co_await start_scores(next);
    co_return;
  }
  std::optional<detail::FoldScope> scope;
  if (settings_.scratch_scopes) scope.emplace(tl_);

  // The next product starts as soon as these scores have left the buffer.
  const std::optional<double> softcap = settings_.problem.softcap;
  Tile scores = co_await scores_;
  const Tile exponents = tl_.empty(scores.shape(), DType::f32);
  if (softcap) {
    co_await tl_.mul(scores, settings_.problem.score_scale() / *softcap, exponents);
    co_await start_scores(next);
    scores = co_await tl_.tanh(exponents, exponents);
  }
  if (counting_) co_await hide_masked(*fold, scores);

  const QueryTile& queries = *fold->queries;
  const Operand m_before = queries.accumulated ? Operand{queries.state.m} : Operand{m_of_no_keys};
  const Tile m = co_await tl_.max(scores, {1, keep_dims});
  co_await tl_.mul(m, -gain_, m);
  co_await tl_.minimum(m, m_before, m);
  co_await tl_.fma(scores, gain_, m, exponents);
  if (!softcap) co_await start_scores(next);

  co_await accumulate(*fold, exponents, m);
}

Task<> Folder::start_scores(const std::optional<Fold>& fold) {
  if (!fold) co_return;
  co_await fold->queries->loaded;
  co_await fold->kv->k_arrived;
  scores_ = multiply_keys(*fold);
}

Pending<Tile> Folder::multiply_keys(const Fold& fold) {
  return tl_.dot(fold.queries->q, fold.kv->k.rows(fold.keys).trans(), {.out = fold.within(score_buffer_)});
}

Pending<Tile> Folder::multiply_values(const Fold& fold, const Tile& weights) {
  const Tile& o = fold.queries->state.o;
  const Tile values = fold.kv->v.rows(fold.keys);
  return fold.queries->accumulated ? tl_.dot(weights, values, o) : tl_.dot(weights, values, {.out = o});
}

// Every key of a fold is seen by some row, so an edge of the mask crosses only its last keys or its first.
Task<> Folder::hide_masked(const Fold& fold, Tile scores) {
  const Range rows = fold.queries->rows;
  const Index keys = fold.keys.count;
  const Index first_key = fold.kv->stripe.key_at(fold.kv->keys.first + fold.keys.first);
  const Index slope = fold.kv->stripe.parts * fold.mask.rows_per_key();

  if (const std::optional<Index> row = fold.mask.first_row_seeing(first_key)) {
    const Index edge = *row - rows.first;
    const Index whole = edge > 0 ? 0 : -edge / slope + 1;
    if (whole < keys) co_await hide_edge(scores.cols(whole, keys - whole), edge + whole * slope, slope, true);
  }
  if (const std::optional<Index> row = fold.mask.first_row_past(first_key)) {
    const Index edge = *row - rows.first;
    const Index crossed = std::min(keys, ceil_div(std::max<Index>(rows.count - edge, 0), slope));
    if (crossed > 0) co_await hide_edge(scores.cols(0, crossed), edge, slope, false);
  }
}

// In column c, hides the rows above `edge + c * slope`, or those from there down.
Task<> Folder::hide_edge(Tile scores, Index edge, Index slope, bool above) {
  constexpr double hidden = -std::numeric_limits<double>::infinity();
  const auto scope = tl_.scratch_scope();
  const Index rows = scores.shape()[0];
  const Tile counting = co_await counting_;
  const Tile edges = co_await tl_.fma(counting.rows(0, scores.shape()[1]), std::min(slope, rows), edge);
  const Tile is_above = co_await tl_.lt(counting.rows(0, rows).reshape({rows, 1}), edges);
  if (above) {
    co_await tl_.where(is_above, hidden, scores, scores);
  } else {
    co_await tl_.where(is_above, scores, hidden, scores);
  }
}

Task<> Folder::accumulate(const Fold& fold, Tile exponents, Tile m) {
  QueryTile& queries = *fold.queries;
  const State& state = queries.state;

  // The last product may still be reading the other buffer.
  std::swap(weight_buffers_[0], weight_buffers_[1]);
  const Tile weights = fold.within(weight_buffers_[0]);
  const Pending<> exponentials = tl_.exp2(exponents, weights);

  if (queries.accumulated) {
    const Tile decay = co_await tl_.sub(m, state.m);
    co_await exponentials;
    const Pending<Tile> row_sums = tl_.sum(weights, {1, keep_dims});
    co_await tl_.exp2(decay, decay);
    const Tile sums = co_await row_sums;
    const Pending<> l = tl_.fma(state.l, decay, sums, state.l);
    co_await product_;
    co_await tl_.mul(state.o, decay, state.o);
    co_await l;
  } else {
    co_await exponentials;
    co_await tl_.sum(weights, 1, state.l);
    co_await product_;
  }

  co_await fold.kv->v_arrived;
  product_ = multiply_values(fold, weights);
  queries.accumulated = fold.kv->used = product_;
  co_await tl_.copy_to(state.m, m);
}

}  // namespace kernbench::attention
