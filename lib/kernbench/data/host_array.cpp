#include "kernbench/data/host_array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "kernbench/base/host.hpp"
#include "kernbench/base/interrupt.hpp"
#include "kernbench/data/calculator.hpp"
#include "kernbench/data/pe_memory.hpp"
#include "kernbench/data/random_values.hpp"

namespace kernbench {
namespace {

using detail::Matrix;

/// Values that pass through f32 do so this many at a time.
constexpr Index staged_elements = 4096;

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  return sizeof(T) == 1 ? DType::i8 : DType::i32;
}

Matrix row_of(const HostArray& array) { return Matrix::dense(array.bytes().data(), 1, array.size(), array.dtype()); }

void convert_values(const Matrix& from, const Matrix& to) {
  detail::Calculator(detail::numerics_for(default_instruction_set())).convert(from, to);
}

/// Fills `array` from `produce(f32 values, first position)`.
template <class Produce>
void fill_through_f32(HostArray& array, Produce produce) {
  const detail::Numerics& numerics = detail::numerics_for(default_instruction_set());
  const Matrix all = row_of(array);
  std::vector<float> staged(static_cast<std::size_t>(std::min(all.cols, staged_elements)));
  for (const Range part : blocks(all.cols, staged_elements)) {
    produce(std::span(staged).first(static_cast<std::size_t>(part.count)), part.first);
    numerics.narrow(staged.data(), all.block(0, 1, part.first, part.count));
  }
}

/// Of the two floats around an inexact value, the one whose last bit is set. Rounding that to a narrower type gives
/// what rounding `value` directly would; going by the nearest float does not.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const std::uint32_t towards_zero =
      std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | 1U);
}

void fill_from_doubles(HostArray& array, std::span<const double> values) {
  const DType dtype = array.dtype();
  if (dtype == DType::i32) {
    std::transform(values.begin(), values.end(), row_of(array).as<std::int32_t>(),
                   [](double value) { return static_cast<std::int32_t>(detail::truncate(value, DType::i32)); });
    return;
  }
  fill_through_f32(array, [&](std::span<float> staged, Index first) {
    std::transform(values.begin() + first, values.begin() + first + std::ssize(staged), staged.begin(),
                   [&](double value) { return dtype == DType::f32 ? static_cast<float>(value) : round_to_odd(value); });
  });
}

Matrix block_of(const HostArray& array, Range rows, Range cols) {
  const Shape& shape = array.shape();
  const Index all_rows = shape.rank() == 0 ? 1 : shape[0];
  Index all_cols = 1;
  for (Index axis = 1; axis < shape.rank(); ++axis) all_cols *= shape[axis];
  if (!inside(rows, {0, all_rows}) || !inside(cols, {0, all_cols})) {
    throw InputError(fmt::format("a block of {} x {} at row {}, column {} is outside an array of shape {}", rows.count,
                                 cols.count, rows.first, cols.first, to_string(shape)));
  }
  if (rows.count == 0 || cols.count == 0) return Matrix::dense(nullptr, rows.count, cols.count, array.dtype());
  return Matrix::dense(array.bytes().data(), all_rows, all_cols, array.dtype())
      .block(rows.first, rows.count, cols.first, cols.count);
}

}  // namespace

HostArray::HostArray(const Shape& shape, DType dtype) : shape_(shape), dtype_(dtype) {
  const Bytes bytes = shape.size() * size_of(dtype);
  require_host_memory(static_cast<double>(bytes), "an array");
  bytes_.assign(static_cast<std::size_t>(bytes), detail::unwritten);
}

template <class T>
HostArray HostArray::of(std::span<const T> values, const Shape& shape, DType dtype) {
  if (std::ssize(values) != shape.size()) {
    throw InputError(fmt::format("shape {} needs {} values, got {}", to_string(shape), shape.size(), values.size()));
  }
  HostArray array(shape, dtype);
  if constexpr (std::is_same_v<T, double>) {
    fill_from_doubles(array, values);
  } else {
    convert_values(Matrix::dense(values.data(), 1, array.size(), dtype_of<T>()), row_of(array));
  }
  return array;
}

HostArray HostArray::zeros(const Shape& shape, DType dtype) {
  HostArray array(shape, dtype);
  std::fill(array.bytes_.begin(), array.bytes_.end(), std::byte{0});
  return array;
}

HostArray HostArray::random(const Shape& shape, DType dtype, std::uint64_t seed, Index first) {
  HostArray array(shape, dtype);
  const auto fill = is_integer(dtype) ? detail::fill_small_integers : detail::fill_normal;
  fill_through_f32(array, [&](std::span<float> staged, Index position) {
    throw_if_interrupted();
    fill(staged, seed, first + position);
  });
  return array;
}

template <class T>
std::vector<T> HostArray::to() const {
  const Matrix all = row_of(*this);
  std::vector<T> values(static_cast<std::size_t>(all.cols));
  if constexpr (!std::is_same_v<T, double>) {
    convert_values(all, Matrix::dense(values.data(), 1, all.cols, dtype_of<T>()));
  } else if (dtype_ == DType::i32) {
    std::copy_n(all.as<const std::int32_t>(), all.cols, values.begin());
  } else {
    const detail::Numerics& numerics = detail::numerics_for(default_instruction_set());
    std::vector<float> staged(static_cast<std::size_t>(std::min(all.cols, staged_elements)));
    for (const Range part : blocks(all.cols, staged_elements)) {
      numerics.widen(all.block(0, 1, part.first, part.count), staged.data(), 0);
      std::copy_n(staged.begin(), part.count, values.begin() + part.first);
    }
  }
  return values;
}

HostArray HostArray::cast(DType dtype) const {
  HostArray array(shape_, dtype);
  convert_values(row_of(*this), row_of(array));
  return array;
}

HostArray HostArray::block(Range rows, Range cols) const {
  const Matrix from = block_of(*this, rows, cols);
  const bool stays_vector = shape_.rank() == 1 && cols.count == 1;
  HostArray part(stays_vector ? Shape{rows.count} : Shape{rows.count, cols.count}, dtype_);
  copy_elements(from, Matrix::dense(part.bytes_.data(), rows.count, cols.count, dtype_));
  return part;
}

void HostArray::set_block(Range rows, Range cols, const HostArray& values) {
  const Matrix to = block_of(*this, rows, cols);
  if (values.size() != to.size()) {
    throw InputError(fmt::format("a block of {} x {} cannot take values of shape {}", rows.count, cols.count,
                                 to_string(values.shape_)));
  }
  convert_values(Matrix::dense(values.bytes_.data(), rows.count, cols.count, values.dtype_), to);
}

void HostArray::reshape(const Shape& shape) {
  if (shape.size() != size()) {
    throw InputError(fmt::format("cannot reshape {} to {}", to_string(shape_), to_string(shape)));
  }
  shape_ = shape;
}

template HostArray HostArray::of(std::span<const float>, const Shape&, DType);
template HostArray HostArray::of(std::span<const double>, const Shape&, DType);
template HostArray HostArray::of(std::span<const std::int8_t>, const Shape&, DType);
template HostArray HostArray::of(std::span<const std::int32_t>, const Shape&, DType);
template std::vector<float> HostArray::to() const;
template std::vector<double> HostArray::to() const;
template std::vector<std::int8_t> HostArray::to() const;
template std::vector<std::int32_t> HostArray::to() const;

}  // namespace kernbench
