#pragma once

#include <span>

#include "kernbench/data/host_array.hpp"

namespace kernbench {

/// How far a result is from its reference.
struct Verdict {
  /// `|result - reference| / |reference|` in the L2 norm, or the largest absolute error if the reference is all zeros.
  /// It is NaN if either side holds one.
  double error = 0;
  double tolerance = 0;
  /// If it fails: the error of the reference itself, once rounded to the result's type.
  double unavoidable = 0;

  /// NaN fails.
  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

/// 1e-5 for f32, 2e-3 for f16, 1e-2 for bf16, 7e-2 for f8, and 0 for integers.
double tolerance_of(DType dtype);

/// The same for a result that went through a softmax of scores up to `largest_score` in size. A score's rounding
/// error in f32 becomes a relative error of its weight, so scores in the hundreds cost even plain f32 code 4e-5.
double softmax_tolerance(DType dtype, double largest_score);

/// `reference` is row after row. Throws InputError if the sizes differ.
Verdict verify(const HostArray& result, std::span<const double> reference, double tolerance);
/// With the tolerance of the result's type.
Verdict verify(const HostArray& result, std::span<const double> reference);

}  // namespace kernbench
