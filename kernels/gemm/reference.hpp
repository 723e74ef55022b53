#pragma once

#include <vector>

#include "kernbench/kernels/gemm/gemm.hpp"

namespace kernbench::gemm {

/// `epilogue(a x b)` in f64, row after row. `in.out` is unused.
std::vector<double> reference(const Operands<HostArray>& in, const Epilogue& epilogue, Index threads = 1);

}  // namespace kernbench::gemm
