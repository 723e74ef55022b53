#pragma once

#include <string>
#include <vector>

#include "kernbench/base/dtype.hpp"
#include "kernbench/base/random.hpp"
#include "kernbench/ops/math_op.hpp"

// What each operation means, one element at a time in f64, sharing no code with the library.
namespace kernbench::test {

/// A matrix as a kernel sees it. An axis of size 1 repeats.
struct Grid {
  Index rows = 0;
  Index cols = 0;
  DType dtype = DType::f32;
  std::vector<double> values{};

  [[nodiscard]] double at(Index row, Index col) const {
    return values.at(static_cast<std::size_t>(row % rows * cols + col % cols));
  }
  [[nodiscard]] Grid transposed() const;
};

/// An exact result, and how far from it f32 arithmetic may land.
struct Expected {
  double value = 0;
  double slack = 0;
  /// Computed on integers, and so wrapped, where a real number is saturated.
  bool whole = false;
};

/// To nearest even, or for integer types, truncated and saturated.
double round_to(double value, DType dtype);

/// Values of `dtype`. With `wild`, some are zeros, infinities, NaN, huge or tiny.
Grid random_grid(Random& random, Index rows, Index cols, DType dtype, bool wild);

std::vector<Expected> expect_elementwise(MathOp op, const std::vector<Grid>& in, Index rows, Index cols);
std::vector<Expected> expect_along_rows(MathOp op, const Grid& in);
/// `in` is a, b and perhaps c.
std::vector<Expected> expect_product(const std::vector<Grid>& in);

/// Describes the first element that is not a rounding of what was expected; empty if all are.
std::string first_mismatch(const std::vector<double>& got, const std::vector<Expected>& expected, DType dtype);

}  // namespace kernbench::test
