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

}  // namespace kernbench
