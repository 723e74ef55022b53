#pragma once

#include <limits>
#include <optional>
#include <utility>

#include "kernbench/sim/resource.hpp"
#include "kernbench/sim/ring.hpp"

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

  struct [[nodiscard]] Push {
    Push(Queue& to, T value) : queue(&to), item(std::move(value)) {}
    [[nodiscard]] bool await_ready() const { return queue->room_.try_acquire(); }
    void await_suspend(std::coroutine_handle<> waiter) { wait.emplace(queue->room_, 0).await_suspend(waiter); }
    void await_resume() { queue->put(std::move(item)); }

    Queue* queue;
    T item;
    /// There is usually room, and then no Event is made.
    std::optional<Resource::Acquire> wait;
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

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] Index size() const { return items_.size(); }
  [[nodiscard]] const T& front() const { return items_.front(); }
  /// Whether a coroutine is waiting in `pop()`.
  [[nodiscard]] bool starved() const { return filled_.has_waiters(); }

 private:
  void put(T item) {
    items_.push(std::move(item));
    filled_.release();
  }

  T take() {
    room_.release();
    return items_.pop();
  }

  Resource filled_;
  Resource room_;
  detail::Ring<T> items_;
};

}  // namespace kernbench
