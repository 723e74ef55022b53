#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernbench/base/range.hpp"

namespace kernbench::detail {

/// The addresses of a stretch of scratch. Tiles stack up from the bottom and go back with their scope. Blocks that
/// last only as long as a command, its buffers or a spawned coroutine's arena, are reserved from the top.
class ScratchArena {
 public:
  explicit ScratchArena(Range bytes) : range_(bytes), top_(bytes.first) {}

  /// Empty if there is no room.
  std::optional<Bytes> push(Bytes bytes, Bytes alignment) {
    const Bytes offset = aligned(top_, alignment);
    if (offset + bytes > ceiling()) return std::nullopt;
    top_ = offset + bytes;
    return offset;
  }
  [[nodiscard]] Bytes top() const { return top_; }
  void pop_to(Bytes top) { top_ = top; }

  /// The highest gap that fits. Empty if there is none.
  std::optional<Range> reserve(Bytes bytes) {
    Bytes end = range_.end();
    auto below = reserved_.begin();
    for (; below != reserved_.end() && start_for(end, bytes) < below->end(); ++below) end = below->first;
    const Range block{start_for(end, bytes), bytes};
    if (block.first < top_) return std::nullopt;
    reserved_.insert(below, block);
    reserved_bytes_ += bytes;
    return block;
  }
  void release(Range block) {
    reserved_.erase(std::find(reserved_.begin(), reserved_.end(), block));
    reserved_bytes_ -= block.count;
  }

  [[nodiscard]] Bytes capacity() const { return range_.count; }
  [[nodiscard]] Bytes in_use() const { return top_ - range_.first + reserved_bytes_; }
  [[nodiscard]] Bytes available() const { return std::max<Bytes>(ceiling() - aligned(top_, widest_element), 0); }

 private:
  static constexpr Bytes widest_element = 4;

  /// `alignment` is a power of two.
  static Bytes aligned(Bytes offset, Bytes alignment) { return (offset + alignment - 1) & -alignment; }
  static Bytes start_for(Bytes end, Bytes bytes) { return (end - bytes) & -widest_element; }
  [[nodiscard]] Bytes ceiling() const { return reserved_.empty() ? range_.end() : reserved_.back().first; }

  Range range_;
  Bytes top_;
  /// Highest first.
  std::vector<Range> reserved_;
  Bytes reserved_bytes_ = 0;
};

}  // namespace kernbench::detail
