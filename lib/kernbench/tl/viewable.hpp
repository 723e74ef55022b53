#pragma once

#include "kernbench/base/source_line.hpp"
#include "kernbench/ops/view.hpp"

namespace kernbench {
namespace detail {

// Each throws Fault, blaming `line`.
/// The number of elements of a shape that a tile can have.
Index checked_size(const Shape& shape, SourceLine line);
View slice_view(const View& view, Index axis, Range range, Index step, SourceLine line);
View reshape_view(const View& view, const Shape& shape, SourceLine line);
View broadcast_view(const View& view, const Shape& shape, SourceLine line);

/// What tiles and tensor references share. Their views cost no time and no scratch, and alias the same memory.
template <class Self>
class Viewable {
 public:
  [[nodiscard]] Shape shape() const { return view_.shape(); }
  [[nodiscard]] DType dtype() const { return view_.dtype; }
  [[nodiscard]] Index size() const { return view_.size(); }
  [[nodiscard]] Bytes bytes() const { return view_.bytes(); }
  [[nodiscard]] PhysAddr address() const { return view_.address; }
  [[nodiscard]] const View& view() const { return view_; }
  /// False if default-constructed.
  explicit operator bool() const { return view_.present(); }

  /// `range.count` positions of `axis` from `range.first`, `step` apart.
  [[nodiscard]] Self slice(Index axis, Range range, Index step = 1, SourceLine line = {}) const {
    return with(slice_view(view_, axis, range, step, line));
  }
  /// Along axis 0, which for a vector is its elements.
  [[nodiscard]] Self rows(Range range, SourceLine line = {}) const { return slice(0, range, 1, line); }
  [[nodiscard]] Self rows(Index first, Index count, SourceLine line = {}) const { return rows({first, count}, line); }
  [[nodiscard]] Self cols(Range range, SourceLine line = {}) const { return slice(1, range, 1, line); }
  [[nodiscard]] Self cols(Index first, Index count, SourceLine line = {}) const { return cols({first, count}, line); }

  /// A vector or scalar is its own transpose.
  [[nodiscard]] Self trans() const { return with(view_.rank == 2 ? view_.transposed() : view_); }
  /// Unlike Triton's, it never moves data, so a matrix must be dense; `tl.cast` gives a dense copy.
  [[nodiscard]] Self reshape(const Shape& to, SourceLine line = {}) const {
    return with(reshape_view(view_, to, line));
  }
  [[nodiscard]] Self broadcast_to(const Shape& to, SourceLine line = {}) const {
    return with(broadcast_view(view_, to, line));
  }

 protected:
  Viewable() = default;
  explicit Viewable(const View& view) : view_(view) {}

 private:
  [[nodiscard]] Self with(const View& view) const {
    Self changed = static_cast<const Self&>(*this);
    static_cast<Viewable&>(changed).view_ = view;
    return changed;
  }

  View view_;
};

}  // namespace detail
}  // namespace kernbench
