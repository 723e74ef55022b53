#pragma once

#include <cstdint>

#include "kernbench/tl/viewable.hpp"

namespace kernbench {

/// A scalar, vector or matrix in one PE's scratch. It is a cheap handle: the enclosing `scratch_scope` owns the
/// memory, and using a Tile after that has ended is an error.
class Tile : public detail::Viewable<Tile> {
 public:
  Tile() = default;
  Tile(const View& view, std::uint64_t generation) : Viewable(view), generation_(generation) {}

  /// Tells this allocation from others that had the same slot.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  std::uint64_t generation_ = 0;
};

}  // namespace kernbench
