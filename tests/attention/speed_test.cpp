#include "attention/trial.hpp"

// How close the kernels come to the default machine's limits, in simulated time.
namespace kernbench::attention::test {

TEST_CASE("every prefill case keeps the GEMM arrays of its working PEs busy" * doctest::test_suite("slow")) {
  // One PE takes 8,388,608 ns at its peak. Cases 2 and 3 share the work among 8 PEs, and the others among 64.
  const std::array<double, 4> floors{131072, 1048576, 1048576, 131072};
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK(floors[i] / try_timing({.scheme = prefill_cases[i]}).result.latency_ns() >= 0.8);
  }
}

TEST_CASE("a causal mask nearly halves the best prefill case") {
  const double whole = try_timing({.scheme = prefill::cube_sp_pe_tp}).result.latency_ns();
  const double causal = try_timing({.problem = {.causal = true}, .scheme = prefill::cube_sp_pe_tp}).result.latency_ns();
  CHECK(131072 / whole >= 0.8);
  CHECK(causal / whole <= 0.62);
}

TEST_CASE("decode case 4 streams a million keys at nearly its slices' bandwidth") {
  const Trial trial = try_timing({.problem = {.t_q = 1, .s_kv = 1048576}, .scheme = decode::cube_sp_pe_sp});
  // 8 MiB from each slice, at 128 bytes a nanosecond.
  CHECK(65536 / trial.result.latency_ns() >= 0.9);
}

}  // namespace kernbench::attention::test
