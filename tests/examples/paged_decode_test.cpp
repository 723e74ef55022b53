#include <cmath>

#include "examples/harness.hpp"
#include "kernbench/kernels/examples/paged_decode.hpp"

namespace kernbench::test {
namespace {

constexpr Index paged_heads = 3;
constexpr Index paged_d_head = 20;

/// Pages out of order, one shared by two sequences, and unused entries that are no page at all.
examples::PagedCache<HostArray> scattered_cache(DType dtype) {
  const std::vector<std::int32_t> table{5, 0, 3, -1, -1, -1, 5, 6, -1, 2, 99, 99, 4, 1, 7};
  return {.keys = HostArray::random({8 * 7, paged_d_head}, dtype, 1),
          .values = HostArray::random({8 * 7, paged_d_head}, dtype, 2),
          .page_table = HostArray::of(table, {5, 3}, DType::i32),
          .page_size = 7,
          .lengths = {21, 0, 8, 1, 19}};
}

examples::PagedCache<Tensor> on_device(Context& ctx, const examples::PagedCache<HostArray>& cache) {
  return {ctx.from_host(cache.keys, copies_on(3), "keys"), ctx.from_host(cache.values, copies_on(2)),
          ctx.from_host(cache.page_table, rows_over(2)), cache.page_size, cache.lengths};
}

Result decode_zeros(Context& ctx, const examples::PagedCache<HostArray>& cache) {
  const Tensor q = ctx.zeros({5, paged_heads * paged_d_head}, DType::f32, rows_over(2));
  return examples::paged_decode(ctx, q, on_device(ctx, cache), q);
}

}  // namespace

TEST_CASE("the paged decode reference follows the page table") {
  const auto column = [](const std::vector<double>& values) { return HostArray::of(values, {3, 1}, DType::f32); };
  const examples::PagedCache<HostArray> cache{
      column({0, 9, 1}), column({10, 99, 20}), HostArray::of(std::vector<double>{2, 0}, {1, 2}, DType::i32), 1, {2}};
  const auto out = examples::paged_decode_reference(HostArray::of(std::vector<double>{1}, {1, 1}, DType::f32), cache);
  CHECK(out.at(0) == doctest::Approx((20 * std::exp(1) + 10) / (std::exp(1) + 1)));
}

TEST_CASE("paged decode matches its reference on scattered pages, part pages and an empty sequence") {
  for (const ContextOptions& options : checked_runs()) {
    for (const auto& [dtype, tolerance] : {std::pair{DType::f32, 1e-5}, {DType::f16, 2e-3}, {DType::bf16, 1e-2}}) {
      Context ctx{default_topology(), options};
      const examples::PagedCache<HostArray> cache = scattered_cache(dtype);
      const Tensor q = ctx.random({5, paged_heads * paged_d_head}, dtype, 3, rows_over(2));
      const Tensor out = ctx.empty(q.shape(), dtype, rows_over(2));
      const Result result = examples::paged_decode(ctx, q, on_device(ctx, cache), out);
      CHECK(verify(ctx.to_host(out), examples::paged_decode_reference(ctx.to_host(q), cache)).error < tolerance);
      CHECK(result.hbm_read_by_tensor.at("keys") == (21 + 8 + 1 + 19) * paged_d_head * size_of(dtype));
    }
  }
}

TEST_CASE("paged decode takes the same time without values") {
  Context with_values{default_topology()};
  Context timing_only{default_topology(), {.values = false}};
  const auto cache = scattered_cache(DType::f32);
  CHECK(decode_zeros(timing_only, cache).latency == decode_zeros(with_values, cache).latency);
}

TEST_CASE("paged decode refuses a length past the table, and a page past the cache") {
  Context ctx{default_topology()};
  auto cache = scattered_cache(DType::f32);
  cache.lengths[3] = 22;
  CHECK(error_of<InputError>([&] { decode_zeros(ctx, cache); }) == "each row of q needs one length, from 0 to 21");
  cache.lengths[3] = 8;
  CHECK(error_of<KernelError>([&] { decode_zeros(ctx, cache); }) == Has{"693"});
}

}  // namespace kernbench::test
