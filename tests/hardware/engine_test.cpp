#include "kernbench/hardware/cost_model.hpp"
#include "support/kernels.hpp"

namespace kernbench::test {
namespace {

Result time_dots(Index m, Index k, Index n, DType a, DType b, Index count = 1, const Topology& topology = {}) {
  const auto kernel = [=](TLContext& tl) -> Task<> {
    for (Index i = 0; i < count; ++i) static_cast<void>(tl.dot(tl.empty({m, k}, a), tl.empty({n, k}, b).trans()));
    co_return;
  };
  return run_on_pe0(kernel, topology);
}

TEST_CASE("the worked dot of the manual takes 186 ns") {
  const Result result = time_dots(64, 128, 64, DType::f16, DType::f16);
  CHECK(result.latency == 186ns);
  CHECK(result.occupancy[Engine::pe_cpu] == 2ns);
  CHECK(result.occupancy[Engine::pe_fetch_store] == 32ns + 16ns);
  CHECK(result.occupancy[Engine::pe_gemm] == 136ns);
  CHECK(result.counts.flops == 2 * 64 * 64 * 128);
  CHECK(result.scratch_peak == 3 * 16 * kib);
}

TEST_CASE("two dots under way overlap in different stages") {
  CHECK(time_dots(64, 128, 64, DType::f16, DType::f16, 2).latency == 186ns + 136ns);
}

TEST_CASE("the GEMM array folds ragged sizes, and goes by the wider operand") {
  const auto gemm_time = [](DType a, DType b) { return time_dots(33, 101, 65, a, b).occupancy[Engine::pe_gemm]; };
  CHECK(gemm_time(DType::f16, DType::f16) == 2 * 3 * (26ns + 2ns));
  CHECK(gemm_time(DType::i8, DType::i8) == 2 * 3 * (13ns + 2ns));
  CHECK(gemm_time(DType::f8, DType::f32) == 2 * 3 * (51ns + 2ns));
}

TEST_CASE("each duration is rounded up to a picosecond at any clock") {
  Topology topology;
  topology.pe.clock_ghz = 3;
  CHECK(time_dots(64, 128, 64, DType::f16, DType::f16, 1, topology).latency ==
        Duration{667} + 32ns + Duration{45334} + 16ns);
}

TEST_CASE("cycles take their exact time, few or many, whether or not the period is a whole picosecond") {
  struct Clock : CostModel {
    using CostModel::CostModel;
    using CostModel::cycles;
  };
  Topology topology;
  for (const Index mhz : {100, 800, 1000, 1250, 1400, 1600, 2500, 3000}) {
    topology.pe.clock_ghz = static_cast<double>(mhz) / 1000;
    const Clock clock{topology};
    const Index in_a_second = mhz * 1'000'000;
    for (const Index count : {Index{0}, Index{1}, Index{37}, in_a_second - 1, in_a_second, 3 * in_a_second + 1}) {
      CHECK(clock.cycles(count) == Duration{ceil_div(count * 1'000'000, mhz)});
    }
    CHECK_THROWS_AS(static_cast<void>(clock.cycles(Index{1} << 60)), Error);
  }
}

TEST_CASE("accumulating costs nothing extra, and an epilogue adds a MATH stage") {
  const auto latency = [](bool scaled) {
    return run_on_pe0([=](TLContext& tl) -> Task<> {
             const Tile a = tl.empty({64, 128}, DType::f16);
             DotOptions options{.acc = tl.empty({64, 64}, DType::f32)};
             if (scaled) options.epilogue = {scale(0.5)};
             co_await tl.dot(a, a.trans(), options);
           })
        .latency;
  };
  CHECK(latency(false) == 186ns);
  CHECK(latency(true) == 186ns + 4ns + 16ns);
}

template <class Issue>
Duration math_time(Issue issue) {
  const auto kernel = [=](TLContext& tl) -> Task<> { co_await issue(tl, tl.empty({10, 100}, DType::f32)); };
  return run_on_pe0(kernel).latency - 2ns;
}

TEST_CASE("math takes set-up and a pass over the larger of its input and output") {
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.add(x, x); }) == 4ns + 4 * 1ns);
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.exp(x); }) == 4ns + 4 * 4ns);
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.div(x, 3); }) == 4ns + 4 * 4ns);
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.sum(x, 1); }) == 4ns + 4 * 1ns);
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.mul(x.rows(0, 1), x.cols(0, 1)); }) == 4ns + 4 * 1ns);
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.softmax(x, 1); }) == 4ns + 4 * (3ns + 2 * 4ns));
  CHECK(math_time([](TLContext& tl, Tile x) { return tl.gelu(x); }) == 4ns + 4 * (4ns + 4ns));
}

TEST_CASE("the CPU issues in program order, and engines then run side by side") {
  std::vector<Time> ends;
  const Result result = run_on_pe0([&](TLContext& tl) -> Task<> {
    const Tile a = tl.empty({64, 128}, DType::f16);
    const std::array<Pending<>, 4> commands{tl.exp(a), tl.exp(a), tl.load(PhysAddr{}, {8192}, DType::i8),
                                            tl.dot(a, a.trans())};
    for (const Pending<>& command : commands) {
      co_await tl.wait(command);
      ends.push_back(tl.now());
    }
  });
  CHECK(ends == std::vector<Time>{2ns + 132ns, 2ns + 2 * 132ns, 266ns, 266ns});
  CHECK(result.occupancy[Engine::pe_cpu] == 8ns);
  CHECK(result.occupancy[Engine::pe_math] == 264ns);
  CHECK(result.occupancy[Engine::pe_dma] == 172ns);
}

}  // namespace
}  // namespace kernbench::test
