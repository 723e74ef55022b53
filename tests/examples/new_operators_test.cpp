// Operators that the library knows nothing of, written as a researcher would.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "examples/harness.hpp"

namespace kernbench::test {
namespace {

/// Turns each pair of neighbouring columns by an angle that grows with the row.
Task<> rope_kernel(TLContext& tl, TensorRef x, TensorRef y, double base) {
  const Index rows = x.shape()[0];
  const Index pairs = x.shape()[1] / 2;
  const Tile pair = co_await tl.arange(0, pairs);
  const Tile frequency = co_await tl.mul(pair, -std::log(base) / static_cast<double>(pairs));
  co_await tl.exp(frequency, frequency);
  const Tile position = co_await tl.arange(x.offset(0), x.offset(0) + rows);
  const Tile angle = co_await tl.mul(position.reshape({rows, 1}), frequency);
  const Tile cos = co_await tl.cos(angle);
  const Tile sin = co_await tl.sin(angle);

  const Tile values = co_await tl.load(x);
  const Tile even = values.slice(1, {0, pairs}, 2);
  const Tile odd = values.slice(1, {1, pairs}, 2);
  const Tile even_sin = co_await tl.mul(even, sin);
  const Tile odd_sin = co_await tl.mul(odd, sin);
  const Tile even_cos = co_await tl.mul(even, cos);
  co_await tl.sub(even_cos, odd_sin, even);
  co_await tl.fma(odd, cos, even_sin, odd);
  co_await tl.store(y, values);
}

constexpr Index moe_tokens = 13;
constexpr Index moe_width = 10;
constexpr Index moe_experts = 5;

/// Sends each token through its two likeliest experts. Expert e's weights are in PE e's slice.
Task<> moe_kernel(TLContext& tl, TensorRef x, TensorRef router, TensorRef experts, TensorRef y) {
  const Tile tokens = co_await tl.load(x);
  const Tile routing = co_await tl.load(router);
  const Tile logits = co_await tl.dot(tokens, routing);
  const Tile gates = co_await tl.softmax(logits, 1);
  const Tile ids = co_await tl.arange(0, moe_experts);
  const Tile out = co_await tl.zeros(tokens.shape(), DType::f32);
  for (Index turn = 0; turn < 2; ++turn) {
    const Tile chosen = co_await tl.argmax(gates, {1, keep_dims});
    const Tile gate = co_await tl.max(gates, {1, keep_dims});
    const Tile taken = co_await tl.eq(ids, chosen);
    co_await tl.where(taken, 0.0, gates, gates);
    const std::vector<double> expert_of = co_await tl.read_all(chosen);
    for (Index token = 0; token < tokens.shape()[0]; ++token) {
      const auto scope = tl.scratch_scope();
      const Tile weights = co_await tl.load(experts.on(static_cast<PeId>(expert_of[token])));
      const Tile product = co_await tl.dot(tokens.rows(token, 1), weights);
      co_await tl.fma(product, gate.rows(token, 1), out.rows(token, 1), out.rows(token, 1));
    }
  }
  co_await tl.store(y, out);
}

std::vector<double> row_times(const double* row, const double* matrix, Index cols) {
  std::vector<double> product(cols);
  for (Index i = 0; i < moe_width * cols; ++i) product[i % cols] += row[i / cols] * matrix[i];
  return product;
}

}  // namespace

TEST_CASE("RoPE needs nothing beyond the language") {
  constexpr Index rows = 37;
  constexpr Index cols = 10;
  for (const ContextOptions& options : checked_runs()) {
    Context ctx{default_topology(), options};
    const Tensor x = ctx.random({rows, cols}, DType::f32, 1, rows_over(3));
    const Tensor y = ctx.empty(x.shape(), DType::f32, rows_over(3));
    ctx.launch("rope", rope_kernel, x, y, 10000.0);

    std::vector<double> expected = ctx.to_host<double>(x);
    for (Index i = 0; i < rows * cols; i += 2) {
      const Index position = i / cols;
      const double angle = static_cast<double>(position) * std::pow(10000.0, -static_cast<double>(i % cols) / cols);
      const double even = expected[i];
      expected[i] = even * std::cos(angle) - expected[i + 1] * std::sin(angle);
      expected[i + 1] = even * std::sin(angle) + expected[i + 1] * std::cos(angle);
    }
    CHECK(verify(ctx.to_host(y), expected).error < 1e-5);
  }
}

TEST_CASE("top-2 MoE routing needs nothing beyond the language") {
  for (const ContextOptions& options : checked_runs()) {
    Context ctx{default_topology(), options};
    const Tensor x = ctx.random({moe_tokens, moe_width}, DType::f32, 1, rows_over(2));
    const Tensor router = ctx.random({moe_width, moe_experts}, DType::f32, 2, copies_on(2));
    const Tensor experts = ctx.random({moe_experts * moe_width, moe_width}, DType::f32, 3, rows_over(moe_experts));
    const Tensor y = ctx.empty(x.shape(), DType::f32, rows_over(2));
    ctx.launch_on({0, 1}, "moe", moe_kernel, x, router, experts, y);

    const std::vector<double> tokens = ctx.to_host<double>(x);
    const std::vector<double> routing = ctx.to_host<double>(router);
    const std::vector<double> weights = ctx.to_host<double>(experts);
    std::vector<double> expected(tokens.size());
    for (Index row = 0; row < moe_tokens * moe_width; row += moe_width) {
      std::vector<double> gates = row_times(&tokens[row], routing.data(), moe_experts);
      for (double& gate : gates) gate = std::exp(gate);
      const double total = std::accumulate(gates.begin(), gates.end(), 0.0);
      for (Index turn = 0; turn < 2; ++turn) {
        const auto best = std::max_element(gates.begin(), gates.end());
        const auto product =
            row_times(&tokens[row], &weights[(best - gates.begin()) * moe_width * moe_width], moe_width);
        for (Index i = 0; i < moe_width; ++i) expected[row + i] += *best / total * product[i];
        *best = 0;
      }
    }
    CHECK(verify(ctx.to_host(y), expected).error < 1e-5);
  }
}

}  // namespace kernbench::test
