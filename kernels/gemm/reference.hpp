#pragma once

#include <vector>

#include "kernbench/kernels/gemm/gemm.hpp"

namespace kernbench::gemm {

/// `epilogue(a x b)` in f64, row after row. `in.out` is unused.
std::vector<double> reference(const Operands<HostArray>& in, const Epilogue& epilogue, Index threads = 1);

/// The same, with what a check needs to know of the rounding in f32 sums.
struct Expected {
  Expected(const Operands<HostArray>& in, const Epilogue& epilogue, Index threads = 1);

  /// The relative L2 error that a right kernel stays within, if it adds `step` positions of K to its sums at a time.
  /// That is the type's own, unless the sums are very long or their terms cancel.
  [[nodiscard]] double tolerance(DType dtype, Index step) const;

  std::vector<double> output;
  Index depth = 0;
  /// The output's relative error, were each sum off by the spacing of f32 at the size of its partial sums.
  double error_of_one_rounding = 0;
};

}  // namespace kernbench::gemm
