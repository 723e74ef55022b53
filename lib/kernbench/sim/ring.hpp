#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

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
    const std::size_t count = tail_ - head_;
    const std::size_t capacity = std::max<std::size_t>(2 * count, 2);
    auto larger = std::make_unique<T[]>(capacity);
    for (std::size_t i = 0; i < count; ++i) larger[i] = pop();
    items_ = std::move(larger);
    mask_ = capacity - 1;
    head_ = 0;
    tail_ = count;
  }

  std::unique_ptr<T[]> items_;
  /// One less than the capacity, which starts at 0.
  std::size_t mask_ = ~std::size_t{0};
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace kernbench::detail
