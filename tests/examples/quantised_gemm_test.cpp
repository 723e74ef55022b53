#include "kernbench/kernels/examples/quantised_gemm.hpp"
#include "examples/harness.hpp"

namespace kernbench::test {

TEST_CASE("the quantised GEMM's reference scales each group, the short last one too") {
  const auto a = HostArray::of(std::vector<float>{1, 2, 3}, {1, 3}, DType::i8);
  const auto b = HostArray::of(std::vector<float>{4, 5, 6}, {3, 1}, DType::i8);
  const auto scales = HostArray::of(std::vector<float>{0.5, 10}, {2, 1}, DType::f32);
  CHECK(examples::quantised_gemm_reference(a, b, scales, {.group_size = 2}) == std::vector<double>{7 + 180});
}

TEST_CASE("the quantised GEMM matches its reference on ragged blocks and groups") {
  for (const ContextOptions& options : checked_runs()) {
    for (const Index rows : {1, 263}) {
      Context ctx{default_topology(), options};
      const examples::QuantisedGemmSettings settings{.group_size = 32};
      const Tensor a = ctx.random({rows, 75}, DType::i8, 1, rows_over(2));
      const Tensor b = ctx.random({75, 131}, DType::i8, 2, copies_on(3));
      const Tensor scales = ctx.random({3, 131}, DType::f16, 3, copies_on(2));
      const Tensor out = ctx.empty({rows, 131}, DType::f32, rows_over(2));
      const Result result = examples::quantised_gemm(ctx, a, b, scales, out, settings);
      const auto expected =
          examples::quantised_gemm_reference(ctx.to_host(a), ctx.to_host(b), ctx.to_host(scales), settings);
      CHECK(verify(ctx.to_host(out), expected).error < 1e-6);
      CHECK(result.counts.flops == 2 * rows * 75 * 131);
    }
  }
}

TEST_CASE("the quantised GEMM refuses scales that do not match its groups, and operands that are not i8") {
  Context ctx{default_topology()};
  const Tensor a = ctx.zeros({4, 300}, DType::i8, rows_over(1));
  const Tensor b = ctx.zeros({300, 8}, DType::i8, copies_on(1));
  const Tensor scales = ctx.zeros({2, 8}, DType::f32, copies_on(1));
  const Tensor out = ctx.empty({4, 8}, DType::f32, rows_over(1));
  const auto error = [&](const Tensor& right, Index group_size) {
    return error_of<InputError>([&] { examples::quantised_gemm(ctx, a, right, scales, out, {group_size}); });
  };
  CHECK(error(b, 128) == "scales must be [3, 8], got [2, 8]");
  CHECK(error(b, 0) == "group_size must be at least 1");
  CHECK(error(scales, 150) == "a and b must be i8");
}

}  // namespace kernbench::test
