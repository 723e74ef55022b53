#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <type_traits>

#include "kernbench/base/range.hpp"
#include "kernbench/data/calculator.hpp"

namespace kernbench::detail {
namespace {

/// Rows are unpacked a band of about this many elements at a time.
constexpr Index band_elements = 8192;

/// The first position of the best value that is not NaN, or 0 if there is none.
template <class T, class Better>
Index best_position(const T* row, Index count, Better better) {
  const T* best = std::find_if(row, row + count, [](T value) { return !std::isnan(value); });
  if (best == row + count) return 0;
  for (const T* next = best; next != row + count; ++next) {
    if (better(*next, *best)) best = next;
  }
  return best - row;
}

void fold_rows(const Numerics& numerics, MathOp op, const float* in, Index rows, Index cols, float* out) {
  const RowReduction extreme = op == MathOp::max ? numerics.max : numerics.min;
  (op == MathOp::sum ? numerics.sum : extreme)(in, rows, cols, cols, out);
}

void fold_rows(const Numerics& /*numerics*/, MathOp op, const std::int64_t* in, Index rows, Index cols,
               std::int64_t* out) {
  for (const std::int64_t* const end = out + rows; out != end; ++out, in += cols) {
    if (op == MathOp::sum) {
      *out = std::accumulate(in, in + cols, std::int64_t{0});
    } else {
      *out = op == MathOp::max ? *std::max_element(in, in + cols) : *std::min_element(in, in + cols);
    }
  }
}

/// What a reduction of no elements gives: its identity.
double empty_reduction(MathOp op) {
  if (op == MathOp::max) return -std::numeric_limits<double>::infinity();
  return op == MathOp::min ? std::numeric_limits<double>::infinity() : 0;
}

}  // namespace

void Calculator::softmax(float* values, Index rows, Index cols) {
  const Matrix all = Matrix::dense(values, rows, cols, DType::f32);
  auto* const per_row = results_.room_for<float>(rows);
  Matrix stretched = Matrix::dense(per_row, cols, rows, DType::f32).transposed();
  stretched.col_stride = 0;
  numerics_->max(values, rows, cols, cols, per_row);
  elementwise(MathOp::sub, {all, stretched}, all);
  elementwise(MathOp::exp, {all}, all);
  numerics_->sum(values, rows, cols, cols, per_row);
  elementwise(MathOp::div, {all, stretched}, all);
}

template <class T>
void Calculator::apply_to_rows(MathOp op, const Source& in, const Matrix& out) {
  const bool reduces = info_of(op).form == Form::reduce;
  const bool whole = reduces && out.size() == 1;
  const Index cols = whole ? in.matrix.size() : in.matrix.cols;
  const Index band_rows = whole ? in.matrix.rows : round_up(ceil_div(band_elements, cols), max_lanes);
  // A reduction's results may be a row or a column.
  const Matrix target = reduces && out.cols != 1 ? out.transposed() : out;

  for (const Range band : blocks(in.matrix.rows, band_rows)) {
    Source source = in;
    source.matrix = in.matrix.block(band.first, band.count, 0, in.matrix.cols);
    const Index rows = whole ? 1 : band.count;
    const Matrix part = target.block(band.first, rows, 0, target.cols);
    T* values = source.matrix.as<T>();
    if (!reduces || in.number || !std::is_same_v<T, float> || in.matrix.dtype != DType::f32 || !in.matrix.is_dense()) {
      values = left_.room_for<T>(rows * cols);
      unpack(source, values);
    }

    if (info_of(op).typing == Typing::position) {
      auto* const positions = results_.room_for<std::int64_t>(rows);
      for (Index row = 0; row < rows; ++row) {
        positions[row] = op == MathOp::argmax ? best_position(values + row * cols, cols, std::greater{})
                                              : best_position(values + row * cols, cols, std::less{});
      }
      pack(positions, part);
    } else if (reduces) {
      T* const results = results_.room_for<T>(rows);
      fold_rows(*numerics_, op, values, rows, cols, results);
      pack(results, part);
    } else if (op == MathOp::cumsum) {
      for (T* row = values; row != values + rows * cols; row += cols) std::partial_sum(row, row + cols, row);
      pack(values, part);
    } else if constexpr (std::is_same_v<T, float>) {
      softmax(values, rows, cols);
      pack(values, part);
    }
  }
}

void Calculator::along_rows(MathOp op, const Source& in, const Matrix& out) {
  if (out.size() == 0) return;
  if (op == MathOp::arange) {
    auto* const values = results_.room_for<std::int64_t>(out.cols);
    std::iota(values, values + out.cols, static_cast<std::int64_t>(in.number.value_or(0)));
    for (Index row = 0; row < out.rows; ++row) pack(values, out.block(row, 1, 0, out.cols));
  } else if (in.matrix.size() == 0) {
    convert({empty_reduction(op), out.rows, out.cols, DType::f32}, out);
  } else if (is_integer(in.matrix.dtype) && info_of(op).typing != Typing::real) {
    apply_to_rows<std::int64_t>(op, in, out);
  } else {
    apply_to_rows<float>(op, in, out);
  }
}

}  // namespace kernbench::detail
