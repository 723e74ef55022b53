#include "kernbench/data/calculator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernbench::detail {
namespace {

template <class Stored>
void unpack_integers(const Matrix& from, std::int64_t* to) {
  for (Index row = 0; row < from.rows; ++row) {
    const Stored* const source = from.as<const Stored>() + row * from.row_stride;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse, cert-str34-c): i8 holds numbers.
    for (Index col = 0; col < from.cols; ++col) *to++ = source[col * from.col_stride];
  }
}

template <class Stored>
void pack_integers(const std::int64_t* from, const Matrix to) {
  for (Index row = 0; row < to.rows; ++row) {
    Stored* const target = to.as<Stored>() + row * to.row_stride;
    for (Index col = 0; col < to.cols; ++col) target[col * to.col_stride] = static_cast<Stored>(*from++);
  }
}

template <class T>
std::int64_t truncate_to(double value) {
  if (std::isnan(value)) return 0;
  if (value >= -static_cast<double>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::max();
  return static_cast<std::int64_t>(std::max(value, static_cast<double>(std::numeric_limits<T>::min())));
}

}  // namespace

std::int64_t truncate(double value, DType integer_type) {
  return integer_type == DType::i8 ? truncate_to<std::int8_t>(value) : truncate_to<std::int32_t>(value);
}

void Calculator::unpack(const Source& from, float* to) const {
  if (from.number) {
    const auto value = static_cast<float>(*from.number);
    Matrix repeated = Matrix::dense(&value, 1, from.matrix.size(), DType::f32);
    repeated.col_stride = 0;
    numerics_->widen(repeated, to, 0);
  } else {
    numerics_->widen(from.matrix.is_dense() ? from.matrix.flattened() : from.matrix, to, from.matrix.cols);
  }
}

void Calculator::unpack(const Source& from, std::int64_t* to) {
  if (from.number) {
    std::fill_n(to, from.matrix.size(), truncate_to<std::int64_t>(*from.number));
  } else if (from.matrix.dtype == DType::i8) {
    unpack_integers<std::int8_t>(from.matrix, to);
  } else {
    unpack_integers<std::int32_t>(from.matrix, to);
  }
}

void Calculator::pack(const std::int64_t* from, const Matrix& to) {
  if (to.dtype == DType::i8) return pack_integers<std::int8_t>(from, to);
  if (to.dtype == DType::i32) return pack_integers<std::int32_t>(from, to);
  auto* const reals = rounded_.room_for<float>(to.size());
  std::transform(from, from + to.size(), reals, [](std::int64_t value) { return static_cast<float>(value); });
  pack(reals, to);
}

}  // namespace kernbench::detail
