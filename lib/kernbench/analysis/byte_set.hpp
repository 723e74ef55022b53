#pragma once

// Internal: not installed.

#include <map>
#include <optional>

#include "kernbench/ops/view.hpp"

namespace kernbench::detail {

/// Calls `visit(first, end)` with the offsets, in its slice or TCM, of each contiguous run of a view's bytes.
template <class Visit>
void for_each_run(const View& view, Visit visit) {
  const Runs runs = runs_of(view);
  const Bytes base = view.address.offset();
  runs.for_each([&](Bytes offset) { visit(base + offset, base + offset + runs.length); });
}

/// A set of the bytes of one slice or TCM.
class ByteSet {
 public:
  void insert(const View& view);
  void erase(const View& view);
  /// The offset of the view's first byte that is not in the set.
  [[nodiscard]] std::optional<Bytes> first_missing(const View& view) const;

 private:
  /// The first offset from `offset` on that is not in the set.
  [[nodiscard]] Bytes held_until(Bytes offset) const;
  [[nodiscard]] bool holds_extent(const View& view) const;

  /// From each interval's first offset to its end. No two touch.
  std::map<Bytes, Bytes> ends_;
};

}  // namespace kernbench::detail
