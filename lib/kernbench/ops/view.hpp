#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "kernbench/base/dtype.hpp"
#include "kernbench/base/range.hpp"
#include "kernbench/base/shape.hpp"
#include "kernbench/ops/address.hpp"

namespace kernbench {

/// A strided matrix in one PE's slice or TCM. A vector is one row, and a scalar is 1 x 1.
/// Strides are in elements and never negative; a stride of 0 repeats (broadcasts).
struct View {
  PhysAddr address;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  /// In HBM, the tensor's id, or 0 for a raw address. In TCM, the allocation's slot.
  std::uint32_t owner = 0;
  Space space = Space::none;
  DType dtype = DType::f32;
  /// How many axes the kernel sees: 0, 1 or 2.
  std::uint8_t rank = 2;
  /// Fills the last byte. Copying 47 bytes takes overlapping moves, which stall the host on every command.
  std::uint8_t unused = 0;

  static View dense(Space space, PhysAddr address, Index rows, Index cols, DType dtype) {
    return {address, rows, cols, cols, 1, 0, space, dtype, 2};
  }
  /// `shape` has at most two axes.
  static View dense(Space space, PhysAddr address, const Shape& shape, DType dtype) {
    View view =
        dense(space, address, shape.rank() == 2 ? shape[0] : 1, shape.rank() == 0 ? 1 : shape[shape.rank() - 1], dtype);
    view.rank = static_cast<std::uint8_t>(shape.rank());
    return view;
  }
  /// `dtype` tells a whole number (i32) from a real one (f32); `value()` keeps all its digits either way.
  static View constant(double value, DType dtype) {
    return {PhysAddr::decode(std::bit_cast<std::uint64_t>(value)), 1, 1, 0, 0, 0, Space::constant, dtype, 0};
  }

  [[nodiscard]] bool present() const { return space != Space::none; }
  [[nodiscard]] double value() const { return std::bit_cast<double>(address.encode()); }
  [[nodiscard]] Index size() const { return rows * cols; }
  [[nodiscard]] Bytes bytes() const { return size() * size_of(dtype); }
  [[nodiscard]] Shape shape() const {
    if (rank == 2) return {rows, cols};
    return rank == 1 ? Shape{cols} : Shape{};
  }

  /// From the first element to just past the last.
  [[nodiscard]] Bytes extent() const {
    return size() == 0 ? 0 : ((rows - 1) * row_stride + (cols - 1) * col_stride + 1) * size_of(dtype);
  }
  /// Row after row with no gaps.
  [[nodiscard]] bool is_dense() const { return (cols <= 1 || col_stride == 1) && (rows <= 1 || row_stride == cols); }

  /// Whether it is broadcast.
  [[nodiscard]] bool repeats() const {
    return size() > 0 && ((rows > 1 && row_stride == 0) || (cols > 1 && col_stride == 0));
  }
  [[nodiscard]] bool stretches_to(Index to_rows, Index to_cols) const {
    return (rows == to_rows || rows == 1) && (cols == to_cols || cols == 1);
  }

  /// The layout of a dense copy.
  [[nodiscard]] View packed() const { return {{}, rows, cols, cols, 1, 0, space, dtype, rank}; }
  /// Unchecked.
  [[nodiscard]] View block(Range row_range, Range col_range) const {
    View part = *this;
    part.address = address + (row_range.first * row_stride + col_range.first * col_stride) * size_of(dtype);
    part.rows = row_range.count;
    part.cols = col_range.count;
    return part;
  }
  [[nodiscard]] View transposed() const {
    View flipped = *this;
    std::swap(flipped.rows, flipped.cols);
    std::swap(flipped.row_stride, flipped.col_stride);
    return flipped;
  }
  /// Repeats axes of size 1. Unchecked.
  void stretch(Index to_rows, Index to_cols) {
    if (rows != to_rows) row_stride = 0;
    if (cols != to_cols) col_stride = 0;
    rows = to_rows;
    cols = to_cols;
  }
  [[nodiscard]] View stretched(Index to_rows, Index to_cols) const {
    View wide = *this;
    wide.stretch(to_rows, to_cols);
    return wide;
  }
  /// Undoes broadcasting: each element once.
  [[nodiscard]] View distinct() const {
    return block({0, row_stride == 0 ? std::min<Index>(rows, 1) : rows},
                 {0, col_stride == 0 ? std::min<Index>(cols, 1) : cols});
  }
};

/// A view's bytes as `count` contiguous runs of `length`, each `stride` after the one before, repeated `repeats`
/// times `repeat_stride` apart. Runs are as long as they can be, and in rising order of address.
struct Runs {
  Bytes length = 0;
  Index count = 0;
  Bytes stride = 0;
  Index repeats = 0;
  Bytes repeat_stride = 0;

  /// Calls `visit(offset)` with each run's distance from the view's address.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      for (Index run = 0; run < count; ++run) visit(repeat * repeat_stride + run * stride);
    }
  }
};

Runs runs_of(const View& view);

/// Calls `visit(first, end)` with the offsets, in its slice or TCM, of each contiguous run of a view's bytes.
template <class Visit>
void for_each_run(const View& view, Visit visit) {
  const Runs runs = runs_of(view);
  const Bytes base = view.address.offset();
  runs.for_each([&](Bytes offset) { visit(base + offset, base + offset + runs.length); });
}

/// "sip0.cube0.sram" for an address in a shared memory.
std::string shared_memory_name(const Topology& topology, PhysAddr address);

/// Throws InputError unless the machine has those bytes.
void require_inside(const Topology& topology, Space space, PhysAddr address, Bytes bytes);

/// Whether the two share a byte. Exact, so that interleaved slices do not overlap.
bool overlap(const View& a, const View& b);

/// Whether each element of one is at the same bytes as that element of the other.
bool coincide(const View& a, const View& b);

}  // namespace kernbench
