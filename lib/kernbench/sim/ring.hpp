#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

/// A first-in, first-out container in one block that only grows, so that a short queue stays in a cache line or two.
template <class T>
class Ring {
 public:
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] Index size() const { return static_cast<Index>(tail_ - head_); }
  [[nodiscard]] const T& front() const { return items_[head_ & mask_]; }

  void push(T item) {
    if (tail_ - head_ == mask_ + 1) grow();
    items_[tail_++ & mask_] = std::move(item);
  }
  T pop() { return std::move(items_[head_++ & mask_]); }

 private:
  [[gnu::noinline]] void grow() {
    std::rotate(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_ & mask_), items_.end());
    head_ = 0;
    tail_ = items_.size();
    items_.resize(2 * items_.size());
    mask_ = items_.size() - 1;
  }

  std::vector<T> items_ = std::vector<T>(1);
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace kernbench::detail
