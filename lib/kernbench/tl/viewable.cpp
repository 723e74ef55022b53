#include "kernbench/tl/viewable.hpp"

#include <fmt/format.h>

#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {

Index checked_size(const Shape& shape, SourceLine line) {
  if (shape.rank() > 2) {
    throw Fault(line, fmt::format("a tile or reference has at most two axes, got {}; fold the leading axes into rows",
                                  to_string(shape)));
  }
  return blaming(line, [&] { return shape.size(); });
}

View slice_view(const View& view, Index axis, Range range, Index step, SourceLine line) {
  if (axis < 0 || axis >= view.rank)
    throw Fault(line, fmt::format("shape {} has no axis {}", to_string(view.shape()), axis));
  const bool along_rows = view.rank == 2 && axis == 0;
  const Index size = along_rows ? view.rows : view.cols;
  const Index room = size - std::max<Index>(range.first, 0);
  const bool inside =
      step == 1 ? range.count <= room : step > 1 && room >= 0 && range.count <= (room == 0 ? 0 : (room - 1) / step + 1);
  if (range.first < 0 || range.count < 0 || !inside) {
    throw Fault(line,
                fmt::format("{} {} from {}{} lie outside {} of shape {}", range.count,
                            view.rank == 1 ? "elements" : (along_rows ? "rows" : "columns"), range.first,
                            step == 1 ? "" : fmt::format(" in steps of {}", step),
                            view.space == Space::hbm ? "a tensor's shard or view" : "a tile", to_string(view.shape())));
  }
  View part = along_rows ? view.block(range, {0, view.cols}) : view.block({0, view.rows}, range);
  if (range.count > 1) (along_rows ? part.row_stride : part.col_stride) *= step;
  if (part.size() == 0) part.address = view.address;
  return part;
}

View reshape_view(const View& view, const Shape& shape, SourceLine line) {
  if (checked_size(shape, line) != view.size()) {
    throw Fault(line, fmt::format("cannot reshape {} to {}: the numbers of elements differ", to_string(view.shape()),
                                  to_string(shape)));
  }
  View reshaped = View::dense(view.space, view.address, shape, view.dtype);
  reshaped.owner = view.owner;
  if (view.size() == 0 || view.is_dense()) return reshaped;
  if (view.rows > 1 && view.cols > 1 && view.row_stride != view.cols * view.col_stride) {
    if (shape == view.shape()) return view;
    throw Fault(line, fmt::format("cannot reshape a transposed or sliced {} view without moving it; copy it with "
                                  "tl.cast first",
                                  to_string(view.shape())));
  }
  const Index stride = view.cols > 1 ? view.col_stride : view.row_stride;
  reshaped.row_stride *= stride;
  reshaped.col_stride *= stride;
  return reshaped;
}

View broadcast_view(const View& view, const Shape& shape, SourceLine line) {
  checked_size(shape, line);
  const View target = View::dense(view.space, view.address, shape, view.dtype);
  if (view.rank > target.rank || !view.stretches_to(target.rows, target.cols)) {
    throw Fault(line, fmt::format("cannot broadcast {} to {}", to_string(view.shape()), to_string(shape)));
  }
  View wide = view.stretched(target.rows, target.cols);
  wide.rank = target.rank;
  return wide;
}

}  // namespace kernbench::detail
