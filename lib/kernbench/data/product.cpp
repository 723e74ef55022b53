#include "kernbench/data/calculator.hpp"

namespace kernbench::detail {

void Calculator::multiply(const Sources& in, const Matrix& out) {
  if (out.size() == 0) return;
  const Matrix& a = in[0].matrix;
  const Matrix& b = in[1].matrix;
  const bool adds = in.size() == 3;
  const Source& c = in[2];

  Source product{0, out.rows, out.cols, DType::i32};
  if (a.cols > 0 && is_integer(a.dtype) && is_integer(b.dtype)) {
    const Matrix left = Matrix::dense(left_.room_for<std::uint32_t>(a.size()), a.rows, a.cols, DType::i32);
    const Matrix right = Matrix::dense(right_.room_for<std::uint32_t>(b.size()), b.rows, b.cols, DType::i32);
    convert(a, left);
    convert(b, right);
    auto* const sums = results_.room_for<std::uint32_t>(out.size());
    numerics_->multiply_integers(left.as<std::uint32_t>(), right.as<std::uint32_t>(), sums, a.rows, b.cols, a.cols);
    product = Matrix::dense(sums, out.rows, out.cols, DType::i32);
  } else if (a.cols > 0) {
    auto* const workspace = panels_.room_for<float>(product_workspace);
    const bool in_place = !adds || (c.matrix.data == out.data && c.matrix.dtype == DType::f32);
    if (in_place && out.dtype == DType::f32 && out.col_stride == 1 && out.cols % max_lanes == 0) {
      return numerics_->multiply(a, b, out.as<float>(), out.row_stride, adds, workspace);
    }
    const Index pitch = round_up(out.cols, max_lanes);
    auto* const sums = results_.room_for<float>(out.rows * pitch);
    numerics_->multiply(a, b, sums, pitch, false, workspace);
    product = Matrix::dense(sums, out.rows, pitch, DType::f32).block(0, out.rows, 0, out.cols);
  }
  elementwise(MathOp::copy, adds ? Sources{product, c} : Sources{product}, out);
}

}  // namespace kernbench::detail
