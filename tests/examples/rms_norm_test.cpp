#include "kernbench/kernels/examples/rms_norm.hpp"
#include "examples/harness.hpp"

namespace kernbench::test {

TEST_CASE("the RMSNorm reference gives a row worked by hand") {
  const auto x = HostArray::of(std::vector<float>{1, -7}, {1, 2}, DType::f32);
  const auto weight = HostArray::of(std::vector<float>{6, 12}, {2}, DType::f32);
  CHECK(examples::rms_norm_reference(x, weight, {.epsilon = 11}) == std::vector<double>{1, -14});
}

TEST_CASE("RMSNorm matches its reference, over several blocks and with idle PEs") {
  for (const ContextOptions& options : checked_runs()) {
    for (const auto& [dtype, tolerance] : {std::pair{DType::f32, 1e-6}, {DType::f16, 5e-4}, {DType::bf16, 4e-3}}) {
      for (const Index rows : {2, 155}) {
        Context ctx{default_topology(), options};
        const Tensor x = ctx.random({rows, 1001}, dtype, 1, rows_over(3));
        const Tensor weight = ctx.random({1001}, dtype, 2, copies_on(4));
        const Tensor y = ctx.empty(x.shape(), dtype, rows_over(3));
        examples::rms_norm(ctx, x, weight, y, {.epsilon = 0.25});
        const auto expected = examples::rms_norm_reference(ctx.to_host(x), ctx.to_host(weight), {.epsilon = 0.25});
        CHECK(verify(ctx.to_host(y), expected).error < tolerance);
      }
    }
  }
}

TEST_CASE("RMSNorm squares in f32, where f16 would overflow") {
  Context ctx{default_topology()};
  const Tensor x = ctx.from_host(std::vector<float>{1024, -1024}, {1, 2}, DType::f16, rows_over(1));
  const Tensor weight = ctx.from_host(std::vector<float>{2, 3}, {2}, DType::f16, copies_on(1));
  examples::rms_norm(ctx, x, weight, x);
  CHECK(ctx.to_host<float>(x) == std::vector<float>{2, -3});
}

TEST_CASE("RMSNorm of one block takes the sum of its commands") {
  Context ctx{default_topology(), {.values = false}};
  const Tensor x = ctx.random({4, 256}, DType::f32, 1, rows_over(1));
  const Tensor weight = ctx.random({256}, DType::f32, 2, copies_on(1));
  const auto transfers = 3 * 110ns + 8ns + 32ns + 32ns;
  const auto math = 6 * 6ns + 4 * 4ns + 1ns + 4ns;  // Four passes over the block, then fma and rsqrt on its factors.
  CHECK(examples::rms_norm(ctx, x, weight, x).latency == transfers + math);
}

TEST_CASE("RMSNorm refuses tensors that would give a wrong answer") {
  Context ctx{default_topology()};
  const Tensor x = ctx.zeros({4, 8}, DType::f32, rows_over(2));
  const Tensor weight = ctx.zeros({8}, DType::f32, copies_on(2));
  const auto error = [&](const Tensor& in, const Tensor& gain, const Tensor& out) {
    return error_of<InputError>([&] { examples::rms_norm(ctx, in, gain, out); });
  };
  const Tensor columns = ctx.zeros({4, 8}, DType::f32, DPPolicy{.pe = Split::column_wise, .num_pes = 2});
  CHECK(error(columns, weight, columns) == "PE 0 must hold all of rows 0 to 3 of x");
  CHECK(error(weight, weight, weight) == "x must be a matrix, got [8]");
  CHECK(error(x, ctx.zeros({7}, DType::f32, copies_on(2)), x) == "weight must be [8], got [7]");
  CHECK(error(x, ctx.zeros({8}, DType::f32, copies_on(1)), x) == "PE 1 must hold all of weight");
  CHECK(error(x, weight, ctx.zeros({4, 8}, DType::f32, rows_over(1))) == "PE 0 must hold all of rows 0 to 1 of y");
  CHECK(error(ctx.zeros({4, 8}, DType::f32, copies_on(1)), weight, ctx.zeros({4, 8}, DType::f32, copies_on(2))) ==
        "PE 1 holds rows of y but none of the input");
}

}  // namespace kernbench::test
