#include "kernbench/kernels/examples/paged_decode.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernbench/runtime/requirements.hpp"

namespace kernbench::examples {
namespace {

/// An online softmax: each head's largest score so far, its sum of weights and its weighted values.
struct Running {
  Tile top;
  Tile total;
  Tile weighted;
};

Task<> fold_page(TLContext& tl, Running state, Tile queries, TensorRef keys, TensorRef values, Tile rows) {
  const auto gathering_values = tl.gather(values, rows);
  const Tile page_keys = co_await tl.gather(keys, rows);
  const double factor = 1 / std::sqrt(static_cast<double>(queries.shape()[1]));
  const Tile scores = co_await tl.dot(queries, page_keys.trans(), {.epilogue = {scale(factor)}});

  const Tile top = co_await tl.max(scores, {1, keep_dims});
  co_await tl.maximum(top, state.top, top);
  const Tile decay = co_await tl.sub(state.top, top);
  co_await tl.exp(decay, decay);
  co_await tl.copy_to(state.top, top);
  co_await tl.sub(scores, top, scores);
  const Tile weights = co_await tl.exp(scores, values.dtype());

  const Tile page_total = co_await tl.sum(weights, {1, keep_dims}, DType::f32);
  co_await tl.fma(state.total, decay, page_total, state.total);
  co_await tl.mul(state.weighted, decay, state.weighted);
  const Tile page_values = co_await gathering_values;
  co_await tl.dot(weights, page_values, state.weighted);
}

Task<> paged_decode_kernel(TLContext& tl, TensorRef q, TensorRef keys, TensorRef values, TensorRef page_table,
                           TensorRef out, Index page_size, const Index* lengths) {
  const Index d_head = keys.whole_shape()[1];
  const Index heads = q.whole_shape()[1] / d_head;
  const Tile in_page = co_await tl.arange(0, page_size);
  for (Index sequence = 0; sequence < q.shape()[0]; ++sequence) {
    const auto sequence_scope = tl.scratch_scope();
    const Blocks pages = blocks(lengths[q.offset(0) + sequence], page_size);
    const Tile queries = co_await tl.load(q.rows(sequence, 1).reshape({heads, d_head}));
    const Tile table = co_await tl.load(page_table.rows(sequence, 1).cols(0, pages.size()).reshape({pages.size()}));
    Running state;
    state.top = co_await tl.full({heads, 1}, -std::numeric_limits<double>::infinity(), DType::f32);
    state.total = co_await tl.zeros({heads, 1}, DType::f32);
    state.weighted = co_await tl.zeros({heads, d_head}, DType::f32);
    for (Index page = 0; page < pages.size(); ++page) {
      const auto page_scope = tl.scratch_scope();
      const Tile rows = co_await tl.fma(table.rows(page, 1), page_size, in_page.rows(0, pages[page].count));
      co_await fold_page(tl, state, queries, keys, values, rows);
    }
    // The top score has weight 1, so this changes only the total of a sequence with no keys.
    co_await tl.maximum(state.total, 1.0, state.total);
    const Tile result = co_await tl.div(state.weighted, state.total, out.dtype());
    co_await tl.store(out.rows(sequence, 1), result.reshape({1, heads * d_head}));
  }
}

}  // namespace

Result paged_decode(Context& ctx, const Tensor& q, const PagedCache<Tensor>& cache, const Tensor& out) {
  require_rows_like(q, q, "q");
  require_shape(out, q.shape(), "out");
  require_rows_like(out, q, "out");
  require_rows_like(cache.page_table, q, "the page table");
  require_shape(cache.values, cache.keys.shape(), "values");
  require_whole_beside(cache.keys, q, "keys");
  require_whole_beside(cache.values, q, "values");
  const Index d_head = cache.keys.shape()[1];
  if (d_head < 1 || q.shape()[1] % d_head != 0) throw InputError("a row of q must be whole heads as wide as a key");
  if (cache.page_table.dtype() != DType::i32) throw InputError("the page table must be i32");
  if (cache.page_size < 1) throw InputError("page_size must be at least 1");
  const Index longest = cache.page_table.shape()[1] * cache.page_size;
  const auto fits = [&](Index length) { return length >= 0 && length <= longest; };
  if (std::ssize(cache.lengths) != q.shape()[0] || !std::all_of(cache.lengths.begin(), cache.lengths.end(), fits)) {
    throw InputError("each row of q needs one length, from 0 to " + std::to_string(longest));
  }
  return ctx.launch("paged_decode", paged_decode_kernel, q, cache.keys, cache.values, cache.page_table, out,
                    cache.page_size, cache.lengths.data());
}

std::vector<double> paged_decode_reference(const HostArray& q, const PagedCache<HostArray>& cache) {
  const Index d_head = cache.keys.shape()[1];
  const std::vector<double> queries = q.to<double>();
  const std::vector<double> keys = cache.keys.to<double>();
  const std::vector<double> values = cache.values.to<double>();
  const std::vector<std::int32_t> table = cache.page_table.to<std::int32_t>();
  std::vector<double> out(q.size());
  for (Index head = 0; head < q.size(); head += d_head) {
    const Index sequence = head / q.shape()[1];
    std::vector<Index> rows;
    std::vector<double> scores;
    for (Index key = 0; key < cache.lengths[sequence]; ++key) {
      const Index page = table[sequence * cache.page_table.shape()[1] + key / cache.page_size];
      rows.push_back((page * cache.page_size + key % cache.page_size) * d_head);
      const double product = std::inner_product(&queries[head], &queries[head] + d_head, &keys[rows.back()], 0.0);
      scores.push_back(product / std::sqrt(static_cast<double>(d_head)));
    }
    if (scores.empty()) continue;
    const double top = *std::max_element(scores.begin(), scores.end());
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - top);
    for (std::size_t key = 0; key < rows.size(); ++key) {
      for (Index i = 0; i < d_head; ++i) out[head + i] += scores[key] / total * values[rows[key] + i];
    }
  }
  return out;
}

}  // namespace kernbench::examples
