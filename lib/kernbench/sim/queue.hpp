#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "kernbench/sim/resource.hpp"

namespace kernbench {

/// A first-in, first-out channel between coroutines. It takes no simulated time of its own.
/// `T` is movable and default-constructible.
template <class T>
class Queue {
 public:
  static constexpr Index unbounded = std::numeric_limits<Index>::max();

  struct [[nodiscard]] Pop : Resource::Acquire {
    explicit Pop(Queue& from) : Acquire(from.filled_, 0), queue(&from) {}
    T await_resume() { return queue->take(); }

    Queue* queue;
  };

  struct [[nodiscard]] Push : Resource::Acquire {
    Push(Queue& to, T value) : Acquire(to.room_, 0), queue(&to), item(std::move(value)) {}
    void await_resume() { queue->put(std::move(item)); }

    Queue* queue;
    T item;
  };

  explicit Queue(Simulation& sim, Index capacity = unbounded) : filled_(sim, 0), room_(sim, capacity) {}

  /// `co_await queue.pop()` waits for an item.
  Pop pop() { return Pop{*this}; }
  /// `co_await queue.push(item)` waits for room.
  Push push(T item) { return {*this, std::move(item)}; }

  /// False if the queue is full.
  bool try_push(T item) {
    if (!room_.try_acquire()) return false;
    put(std::move(item));
    return true;
  }

  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] Index size() const { return static_cast<Index>(tail_ - head_); }
  [[nodiscard]] const T& front() const { return ring_[head_ & mask_]; }
  /// Whether a coroutine is waiting in `pop()`.
  [[nodiscard]] bool starved() const { return filled_.has_waiters(); }

 private:
  void put(T item) {
    if (tail_ - head_ == mask_ + 1) grow();
    ring_[tail_++ & mask_] = std::move(item);
    filled_.release();
  }

  T take() {
    room_.release();
    return std::move(ring_[head_++ & mask_]);
  }

  void grow() {
    std::rotate(ring_.begin(), ring_.begin() + static_cast<std::ptrdiff_t>(head_ & mask_), ring_.end());
    head_ = 0;
    tail_ = ring_.size();
    ring_.resize(2 * ring_.size());
    mask_ = ring_.size() - 1;
  }

  Resource filled_;
  Resource room_;
  std::vector<T> ring_ = std::vector<T>(1);
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace kernbench
