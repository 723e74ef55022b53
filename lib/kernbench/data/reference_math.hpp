#pragma once

#include <functional>

#include "kernbench/base/units.hpp"

// Fast f64 pieces for host references, in the host's best instruction set. Any thread may call them.
namespace kernbench {

/// `out = a x b`, or with `accumulate`, `out += a x b`. All are dense and row-major: `a` is m x k, `out` is m x n,
/// and `b` is k x n, or with `transpose_b`, n x k.
void multiply_f64(const double* a, const double* b, double* out, Index m, Index n, Index k, bool transpose_b = false,
                  bool accumulate = false);

/// In place. exp(-inf) is exactly 0.
void exp_f64(double* values, Index count);

/// Calls `body(i)` for each i below `count`, on up to `threads` threads, of which the caller is one.
/// If calls throw, later ones are skipped, and the exception of the lowest i is thrown.
void parallel_for(Index count, Index threads, const std::function<void(Index)>& body);

}  // namespace kernbench
