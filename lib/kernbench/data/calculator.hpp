// Internal: not installed.
#pragma once

#include <cstdint>
#include <optional>

#include "kernbench/base/small_list.hpp"
#include "kernbench/data/buffer.hpp"
#include "kernbench/data/numerics.hpp"

namespace kernbench::detail {

/// An input: a matrix, or a number that stands for every element of one.
struct Source {
  Source() = default;
  Source(const Matrix& values) : matrix(values) {}
  /// `dtype` tells a whole number from a real one.
  Source(double value, Index rows, Index cols, DType dtype) : matrix{nullptr, rows, cols, 0, 0, dtype}, number(value) {}

  Matrix matrix;
  std::optional<double> number;
};

using Sources = SmallList<Source, 3>;

/// Arithmetic on matrices of any type and strides, with working memory for one thread.
///
/// It computes in `float` or, for integers, `std::int64_t`, and rounds results to the destination's type. A
/// destination overlaps no input, unless stated.
class Calculator {
 public:
  explicit Calculator(const Numerics& numerics) : numerics_(&numerics) {}

  /// An input beyond those that `op` takes is added to the result. `out` may coincide with any input.
  void elementwise(MathOp op, Sources in, Matrix out);
  void convert(const Source& in, const Matrix& out) { elementwise(MathOp::copy, {in}, out); }
  /// A reduction or a scan.
  void along_rows(MathOp op, const Source& in, const Matrix& out);
  /// `out = a x b + c`, from two or three inputs. `out` may coincide with `c`.
  void multiply(const Sources& in, const Matrix& out);

 private:
  template <class T>
  void apply_formula(MathOp op, const Sources& in, const Matrix& out);
  template <class T>
  void apply_to_rows(MathOp op, const Source& in, const Matrix& out);
  void softmax(float* values, Index rows, Index cols);

  // To and from dense rows.
  void unpack(const Source& from, float* to) const;
  static void unpack(const Source& from, std::int64_t* to);
  void pack(const float* from, const Matrix& to) const { numerics_->narrow(from, to); }
  void pack(const std::int64_t* from, const Matrix& to);

  const Numerics* numerics_;
  /// For `elementwise`, which the others call.
  Buffer chunks_;
  Buffer rounded_;
  Buffer left_;
  Buffer right_;
  Buffer results_;
  Buffer panels_;
};

/// Truncates and saturates; NaN gives 0.
std::int64_t truncate(double value, DType integer_type);

}  // namespace kernbench::detail
