// Internal: not installed.
#pragma once

#include <cstddef>

#include "kernbench/base/dtype.hpp"

namespace kernbench::detail {

/// A strided matrix in host memory. Strides are in elements, and a stride of 0 repeats.
///
/// The vector code uses these methods too. They are always inlined, so that the linker never sees a copy that needs
/// an instruction set which the host may lack.
struct Matrix {
  std::byte* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  DType dtype = DType::f32;

  [[gnu::always_inline]] static Matrix dense(const void* data, Index rows, Index cols, DType dtype) {
    // One type serves sources and destinations, and sources are only read.
    return {static_cast<std::byte*>(const_cast<void*>(data)), rows, cols, cols, 1, dtype};  // NOLINT(*-const-cast)
  }

  template <class T>
  [[nodiscard, gnu::always_inline]] T* as() const {
    return static_cast<T*>(static_cast<void*>(data));
  }
  [[nodiscard, gnu::always_inline]] Index size() const { return rows * cols; }
  [[nodiscard, gnu::always_inline]] bool is_dense() const {
    return (cols <= 1 || col_stride == 1) && (rows <= 1 || row_stride == cols);
  }
  /// Every element is the first.
  [[nodiscard, gnu::always_inline]] bool is_uniform() const {
    return (cols <= 1 || col_stride == 0) && (rows <= 1 || row_stride == 0);
  }
  [[nodiscard, gnu::always_inline]] Matrix block(Index row, Index row_count, Index col, Index col_count) const {
    std::byte* const first = data + (row * row_stride + col * col_stride) * size_of(dtype);
    return {first, row_count, col_count, row_stride, col_stride, dtype};
  }
  [[nodiscard, gnu::always_inline]] Matrix transposed() const {
    return {data, cols, rows, col_stride, row_stride, dtype};
  }
  /// A dense or uniform matrix as one row.
  [[nodiscard, gnu::always_inline]] Matrix flattened() const { return {data, 1, size(), 0, is_dense() ? 1 : 0, dtype}; }
};

/// The same for f64, which only references use.
struct Doubles {
  const double* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  [[nodiscard, gnu::always_inline]] Doubles block(Index row, Index row_count, Index col, Index col_count) const {
    return {data + row * row_stride + col * col_stride, row_count, col_count, row_stride, col_stride};
  }
};

/// Copies between matrices of one shape and type, which need no alignment and must not overlap.
void copy_elements(const Matrix& from, const Matrix& to);

}  // namespace kernbench::detail
