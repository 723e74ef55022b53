#include <algorithm>
#include <type_traits>
#include <utility>

#include "kernbench/data/calculator.hpp"

namespace kernbench::detail {
namespace {

/// Elements converted and computed at a time. Three operands and a result stay in the first-level cache.
constexpr Index chunk_elements = 1024;

/// Makes the rows as long as they can be, and the destination's contiguous if it can.
void lengthen_rows(Sources& in, Matrix& out) {
  if (out.cols == 1 || (out.rows > 1 && out.row_stride < out.col_stride)) {
    out = out.transposed();
    for (Source& source : in) source.matrix = source.matrix.transposed();
  }
  const auto is_flat = [](const Source& source) { return source.matrix.is_dense() || source.matrix.is_uniform(); };
  if (out.is_dense() && std::all_of(in.begin(), in.end(), is_flat)) {
    out = out.flattened();
    for (Source& source : in) source.matrix = source.matrix.flattened();
  }
}

/// Whether a formula can read or write the matrix where it is.
template <class T>
bool usable_in_place(const Matrix& matrix) {
  return std::is_same_v<T, float> && matrix.dtype == DType::f32 && matrix.is_dense() && matrix.size() % max_lanes == 0;
}

template <class T>
Formula<T> formula_for(const Numerics& numerics, MathOp op) {
  if constexpr (std::is_same_v<T, float>) {
    return numerics.formula(op);
  } else {
    return baseline::integer_formula(op);
  }
}

bool holds_integers(const Source& source) { return is_integer(source.matrix.dtype); }

}  // namespace

template <class T>
void Calculator::apply_formula(MathOp op, const Sources& in, const Matrix& out) {
  const Formula<T> formula = formula_for<T>(*numerics_, op);
  const bool adds = in.size() > info_of(op).operands;
  T* const chunks = chunks_.room_for<T>(4 * chunk_elements);
  T* const results = chunks + 3 * chunk_elements;
  const Index chunk_cols = std::min(out.cols, chunk_elements);
  const Index chunk_rows = chunk_elements / chunk_cols;

  // The first chunk is the largest, so a uniform operand that is unpacked for it serves all the others.
  bool first_chunk = true;
  for (Index row = 0; row < out.rows; row += chunk_rows) {
    for (Index col = 0; col < out.cols; col += chunk_cols) {
      const Matrix part =
          out.block(row, std::min(chunk_rows, out.rows - row), col, std::min(chunk_cols, out.cols - col));
      const Index padded = round_up(part.size(), max_lanes);
      std::array<const T*, 3> operands{};
      for (Index i = 0; i < in.size(); ++i) {
        Source source = in[i];
        const bool uniform = source.matrix.is_uniform();
        source.matrix = source.matrix.block(row, part.rows, col, part.cols);
        T* const chunk = chunks + i * chunk_elements;
        operands[i] = chunk;
        if (usable_in_place<T>(source.matrix)) {
          operands[i] = source.matrix.as<T>();
        } else if (first_chunk || !uniform) {
          unpack(source, chunk);
          std::fill(chunk + part.size(), chunk + padded, T{1});
        }
      }
      first_chunk = false;
      const T* const last = operands[in.size() - 1];
      T* const target = usable_in_place<T>(part) ? part.as<T>() : results;
      formula(operands[0], in.size() > 1 ? operands[1] : last, last, adds ? results : target, padded);
      if (adds) formula_for<T>(*numerics_, MathOp::add)(results, last, last, target, padded);
      if (target == results) pack(results, part);
    }
  }
}

void Calculator::elementwise(MathOp op, Sources in, Matrix out) {
  if (out.size() == 0) return;
  lengthen_rows(in, out);
  Source& first = in[0];

  if (op == MathOp::copy && in.size() == 1) {
    if (!first.number && first.matrix.dtype == out.dtype) {
      // Bit for bit, and so that a NaN from memory never written stays recognisable.
      if (first.matrix.data != out.data) copy_elements(first.matrix, out);
      return;
    }
    // f32 would lose the last digits of a large number.
    if (first.number && !holds_integers(first) && is_integer(out.dtype)) {
      first = {static_cast<double>(truncate(*first.number, out.dtype)), out.rows, out.cols, DType::i32};
    }
  }

  const Typing typing = info_of(op).typing;
  if (typing == Typing::select && !holds_integers(first) && std::all_of(in.begin() + 1, in.end(), holds_integers)) {
    // A real condition must not send the integers that it chooses between through f32.
    const Matrix truth = Matrix::dense(left_.room_for<std::int8_t>(out.size()), out.rows, out.cols, DType::i8);
    elementwise(MathOp::ne, {first, Source{0, out.rows, out.cols, DType::f32}}, truth);
    first = truth;
  }

  if (typing != Typing::real && std::all_of(in.begin(), in.end(), holds_integers)) {
    apply_formula<std::int64_t>(op, in, out);
  } else {
    apply_formula<float>(op, in, out);
  }
}

}  // namespace kernbench::detail
