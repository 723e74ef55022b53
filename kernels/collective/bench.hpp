#pragma once

#include "kernbench/ccl/settings.hpp"
#include "kernbench/study/bench.hpp"

namespace kernbench {

/// Adds `collective`, with one panel for each of `algorithms`.
void add_collective_bench(BenchRegistry& benches, const ccl::AlgorithmRegistry& algorithms = ccl::stock_algorithms());

}  // namespace kernbench
