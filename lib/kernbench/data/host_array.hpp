#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernbench/base/dtype.hpp"
#include "kernbench/base/range.hpp"
#include "kernbench/base/shape.hpp"

namespace kernbench {

/// A dense, row-major array on the host, in one of the machine's types.
class HostArray {
 public:
  HostArray() = default;
  /// Every bit set, like memory never written.
  HostArray(const Shape& shape, DType dtype);

  /// Rounds `values` to `dtype`. Throws InputError unless they fill `shape`. T is float, double, int8_t or int32_t.
  template <class T>
  static HostArray of(std::span<const T> values, const Shape& shape, DType dtype);
  template <class T>
  static HostArray of(const std::vector<T>& values, const Shape& shape, DType dtype) {
    return of(std::span<const T>(values), shape, dtype);
  }

  static HostArray zeros(const Shape& shape, DType dtype);

  /// Standard normal numbers; for integer types, uniform from -127 to 127. They are elements `first` onwards of the
  /// sequence that `seed` names, so a part of a larger array can be made by itself.
  static HostArray random(const Shape& shape, DType dtype, std::uint64_t seed, Index first = 0);

  /// T is float, double, int8_t or int32_t.
  template <class T>
  [[nodiscard]] std::vector<T> to() const;
  [[nodiscard]] HostArray cast(DType dtype) const;

  /// Treats the array as a matrix: axis 0 by all the others, so that a vector is one column.
  [[nodiscard]] HostArray block(Range rows, Range cols) const;
  void set_block(Range rows, Range cols, const HostArray& values);

  /// Throws InputError if the number of elements differs.
  void reshape(const Shape& shape);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Index size() const { return shape_.size(); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }

  /// Bit for bit.
  bool operator==(const HostArray&) const = default;

 private:
  Shape shape_{0};
  DType dtype_ = DType::f32;
  std::vector<std::byte> bytes_;
};

}  // namespace kernbench
