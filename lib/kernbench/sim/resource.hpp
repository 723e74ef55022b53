#pragma once

#include <coroutine>

#include "kernbench/sim/simulation.hpp"

namespace kernbench {

/// A counting semaphore in simulated time. With no units to begin with, it is a signal that counts.
class Resource {
 public:
  struct [[nodiscard]] Acquire : Event {
    Acquire(Resource& wanted, Index place) : resource(&wanted), rank(place) {}

    [[nodiscard]] bool await_ready() const { return resource->try_acquire(); }
    void await_suspend(std::coroutine_handle<> waiter) {
      coroutine = waiter;
      resource->waiters_.insert_sorted(*this, [](const Acquire& a, const Acquire& b) { return a.rank < b.rank; });
    }
    void await_resume() const {}

    Resource* resource;
    Index rank;
  };

  Resource(Simulation& sim, Index units) : sim_(sim), free_(units) {}

  /// Takes a unit, at once if one is free. Waiters are served lowest `rank` first, and then in order of arrival.
  Acquire acquire(Index rank = 0) { return {*this, rank}; }

  bool try_acquire() {
    if (free_ == 0) return false;
    --free_;
    return true;
  }

  /// Hands a unit to the first waiter, which resumes at the current time.
  void release() {
    if (waiters_.empty()) {
      ++free_;
    } else {
      sim_.schedule_now(waiters_.pop_front());
    }
  }

  [[nodiscard]] Index available() const { return free_; }
  [[nodiscard]] bool has_waiters() const { return !waiters_.empty(); }

 private:
  Simulation& sim_;
  Index free_;
  detail::IntrusiveList<Acquire> waiters_;
};

}  // namespace kernbench
