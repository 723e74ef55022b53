#pragma once

#include <coroutine>

#include "kernbench/sim/event.hpp"
#include "kernbench/sim/task.hpp"

namespace kernbench {

class Simulation;

/// A coroutine that nobody awaits, for `Simulation::start`. The simulation owns it, and its exception leaves `run()`.
/// It costs one frame, where a spawned Task costs two and an event.
struct [[nodiscard]] Process {
  struct promise_type : detail::PooledPromise, detail::ListNode {  // NOLINT(readability-identifier-naming)
    std::coroutine_handle<promise_type> handle() { return std::coroutine_handle<promise_type>::from_promise(*this); }

    Process get_return_object() { return {this}; }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() const;

    Simulation* sim = nullptr;
  };

  promise_type* promise;
};

namespace detail {

/// Owns Processes until they end.
class Processes {
 public:
  ~Processes() { clear(); }

  /// Runs `process` inside this call, until it first waits.
  void start(Simulation& sim, Process process) {
    process.promise->sim = &sim;
    all_.push_back(*process.promise);
    process.promise->handle().resume();
  }
  /// Newest first: a coroutine may refer to the locals of the one that spawned it. Destructors may spawn more.
  void clear() {
    while (!all_.empty()) all_.back().handle().destroy();
  }

 private:
  IntrusiveList<Process::promise_type> all_;
};

}  // namespace detail
}  // namespace kernbench
