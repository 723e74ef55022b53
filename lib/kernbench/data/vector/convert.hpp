// Internal: not installed.
#pragma once

#include "kernbench/data/vector/formats.hpp"

namespace kernbench::detail::KERNBENCH_SET {

template <class Format>
void widen_rows(const Matrix from, float* to, Index pitch) {
  const Index whole = from.col_stride <= 1 ? from.cols / lanes * lanes : 0;
  for (Index row = 0; row < from.rows; ++row) {
    const auto* const source = from.as<const typename Format::Bits>() + row * from.row_stride;
    float* const target = to + row * pitch;
    if (from.col_stride == 1) {
      for (Index col = 0; col < whole; col += lanes) store(target + col, decode_packet(Format{}, source + col));
    } else if (whole > 0) {
      const Packet repeated = splat(Format::decode(*source));
      for (Index col = 0; col < whole; col += lanes) store(target + col, repeated);
    }
#pragma GCC unroll 1
    for (Index col = whole; col < from.cols; ++col) target[col] = Format::decode(source[col * from.col_stride]);
  }
}

/// For a matrix whose columns are contiguous and whose sides are multiples of `lanes`.
template <class Format>
void widen_columns(const Matrix from, float* to, Index pitch) {
  for (Index col = 0; col < from.cols; col += lanes) {
    for (Index row = 0; row < from.rows; row += lanes) {
      const auto* const source = from.as<const typename Format::Bits>() + row + col * from.col_stride;
      simd::PacketBlock<Packet> square;
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) square.packet[i] = decode_packet(Format{}, source + i * from.col_stride);
      simd::ptranspose(square);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) store(to + (row + i) * pitch + col, square.packet[i]);
    }
  }
}

inline void widen(const Matrix& from, float* to, Index pitch) {
  with_format(from.dtype, [&]<class Format>(Format /*format*/) {
    if (from.row_stride != 1 || from.col_stride <= 1) return widen_rows<Format>(from, to, pitch);
    const Index rows = from.rows / lanes * lanes;
    const Index cols = from.cols / lanes * lanes;
    widen_columns<Format>(from.block(0, rows, 0, cols), to, pitch);
    if (cols < from.cols) widen_rows<Format>(from.block(0, rows, cols, from.cols - cols), to + cols, pitch);
    widen_rows<Format>(from.block(rows, from.rows - rows, 0, from.cols), to + rows * pitch, pitch);
  });
}

inline void widen(const Doubles& from, double* to, Index pitch) {
  constexpr Index step = lanes_of<double>;
  const Index whole = from.col_stride == 1 ? from.cols / step * step : 0;
  for (Index row = 0; row < from.rows; ++row) {
    const double* const source = from.data + row * from.row_stride;
    for (Index col = 0; col < whole; col += step) store(to + row * pitch + col, load(source + col));
    for (Index col = whole; col < from.cols; ++col) to[row * pitch + col] = source[col * from.col_stride];
  }
}

template <class Format>
void narrow_rows(const float* from, const Matrix to) {
  const Index whole = to.col_stride == 1 ? to.cols / lanes * lanes : 0;
  for (Index row = 0; row < to.rows; ++row) {
    const float* const source = from + row * to.cols;
    auto* const target = to.as<typename Format::Bits>() + row * to.row_stride;
    for (Index col = 0; col < whole; col += lanes) encode_packet(Format{}, source + col, target + col);
#pragma GCC unroll 1
    for (Index col = whole; col < to.cols; ++col) target[col * to.col_stride] = Format::encode(source[col]);
  }
}

inline void narrow(const float* from, const Matrix& to) {
  with_format(to.dtype,
              [&]<class Format>(Format /*format*/) { narrow_rows<Format>(from, to.is_dense() ? to.flattened() : to); });
}

}  // namespace kernbench::detail::KERNBENCH_SET
