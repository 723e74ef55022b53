#include <algorithm>
#include <cmath>

#include "kernbench/analysis/op_log.hpp"
#include "kernbench/data/data_executor.hpp"
#include "kernbench/runtime/kernel_registry.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

PhysAddr in_slice(Index pe) { return {{0, 0, pe}, 0x1000}; }

Task<> raw_gemm(TLContext& tl, PhysAddr a, PhysAddr b, PhysAddr out, Index k) {
  const Tile left = co_await tl.load(a, {32, k}, DType::f16);
  co_await tl.composite({.a = left, .b = tl.ref(b, {k, 32}, DType::f16), .out = tl.ref(out, {32, 32}, DType::f16)});
}

Task<> raw_exp(TLContext& tl, PhysAddr x) {
  const Tile values = co_await tl.load(x, {32, 32}, DType::f16);
  co_await tl.composite({.math = MathOp::exp, .a = values, .out = tl.ref(x, {32, 32}, DType::f16)});
}

KernelRegistry raw_kernels() {
  KernelRegistry kernels;
  kernels.add("gemm", raw_gemm);
  kernels.add("exp", raw_exp);
  return kernels;
}

TEST_CASE("a streamed GEMM on one slice takes the time of its stages, and a second K tile adds its read") {
  const auto latency = [](Index k) {
    Context ctx{default_topology()};
    return raw_kernels().launch_on(ctx, {0}, "gemm", {in_slice(0), in_slice(0), in_slice(0), k}).latency;
  };
  const Duration after_reads = 8ns + 18ns + 2ns + (8ns + 16ns + 100ns);  // FETCH, GEMM, STORE, DMA_WRITE
  CHECK(latency(64) == (110ns + 32ns) + (110ns + 32ns) + after_reads);
  CHECK(latency(128) == (110ns + 64ns) + (110ns + 2 * 32ns) + after_reads);
}

TEST_CASE("a math composite goes through FETCH, MATH, STORE and DMA_WRITE") {
  Context ctx{default_topology()};
  const std::vector<float> values = small_integers(1024);
  ctx.write(Space::hbm, in_slice(0), HostArray::of(values, {32, 32}, DType::f16));
  const Result result = raw_kernels().launch_on(ctx, {0}, "exp", {in_slice(0)});
  CHECK(result.latency == (110ns + 16ns) + 2ns + 2ns + 20ns + 2ns + (8ns + 16ns + 100ns));
  std::vector<double> expected;
  expected.reserve(values.size());
  for (const float value : values) expected.push_back(std::exp(value));
  CHECK(ctx.memory().read(Space::hbm, in_slice(0), {32, 32}, DType::f16) ==
        HostArray::of(expected, {32, 32}, DType::f16));
}

TEST_CASE("replaying the op log on a snapshot gives the live run's memory") {
  Context ctx{default_topology()};
  const std::vector<float> a = small_integers(Index{32} * 64, 1);
  const std::vector<float> b = small_integers(Index{64} * 32, 2);
  ctx.write(Space::hbm, in_slice(0), HostArray::of(a, {32, 64}, DType::f16));
  ctx.write(Space::hbm, in_slice(1), HostArray::of(b, {64, 32}, DType::f16));
  MemoryStore snapshot = ctx.memory().snapshot();
  OpLog log;
  ctx.observe(log);
  const PeId pe = ctx.topology().pe_named("sip0.cube0.pe0.pe_cpu");
  raw_kernels().launch_on(ctx, {pe}, "gemm", {in_slice(0), in_slice(1), in_slice(2), 64});

  std::string kinds;
  for (const Op& op : log.ops()) kinds += std::string(kind_of(op.type)) + " ";
  CHECK(kinds == "memory memory memory gemm memory memory ");
  CHECK_FALSE(snapshot == ctx.memory());
  replay(log.ops(), snapshot);
  CHECK(snapshot == ctx.memory());

  std::vector<float> expected(1024);
  for (std::size_t cell = 0; cell < expected.size(); ++cell) {
    for (std::size_t k = 0; k < 64; ++k) expected[cell] += a[cell / 32 * 64 + k] * b[k * 32 + cell % 32];
  }
  CHECK(snapshot.read(Space::hbm, in_slice(2), {32, 32}, DType::f16).to<float>() == expected);
  const Op& gemm = log.ops()[3];
  CHECK(snapshot.read(Space::tcm, gemm.out.address, {32, 32}, DType::f32).to<float>() == expected);
}

TEST_CASE("the kernel registry names what does not match") {
  Context ctx{default_topology()};
  KernelRegistry kernels = raw_kernels();
  const auto refusal = [&](const char* name, const std::vector<KernelArg>& args) {
    return error_of<InputError>([&] { kernels.launch_on(ctx, {0}, name, args); });
  };
  CHECK(refusal("gem", {}) == "unknown kernel 'gem'; did you mean 'gemm'? Known: gemm, exp");
  CHECK(refusal("gemm", {}) == "kernel 'gemm' takes 4 arguments, got 0");
  CHECK(refusal("exp", {1.5}) == "kernel 'exp' takes a PhysAddr as argument 1, got a double");
  CHECK(error_of([&] { kernels.add("exp", raw_exp); }) == "kernel 'exp' is already registered");
  CHECK(error_of([&] { return ctx.topology().pe_named("sip9.cube0.pe0"); }) ==
        Has{"names run from sip0.cube0.pe0 to sip3.cube15.pe7"});
}

}  // namespace
}  // namespace kernbench::test
