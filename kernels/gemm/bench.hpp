#pragma once

#include "kernbench/study/bench.hpp"

namespace kernbench {

/// Adds `gemm`; see docs/gemm.md.
void add_gemm_bench(BenchRegistry& benches);

}  // namespace kernbench
