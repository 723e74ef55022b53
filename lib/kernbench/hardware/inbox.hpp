#pragma once

#include <optional>

#include "kernbench/hardware/busy_meter.hpp"
#include "kernbench/hardware/environment.hpp"

namespace kernbench::detail {

/// The Jobs that wait for an engine's coroutine, which takes them in order with `co_await inbox.next()`.
/// Waiting for a Job and setting it up are one suspension, so a Job costs the host at most one event here.
class Inbox : Event {
 public:
  /// The time that the engine spends on each Job before `next` returns it. `meter` is busy from its start.
  struct SetUp {
    Duration time;
    BusyMeter* meter;
  };

  struct [[nodiscard]] Next {
    [[nodiscard]] bool await_ready() const { return !inbox->set_up_ && !inbox->jobs_.empty(); }
    void await_suspend(std::coroutine_handle<> engine) const {
      inbox->coroutine = engine;
      inbox->idle_ = inbox->jobs_.empty();
      if (!inbox->idle_) inbox->begin();
    }
    [[nodiscard]] Job* await_resume() const { return &inbox->jobs_.pop_front(); }

    Inbox* inbox;
  };

  explicit Inbox(Environment& env, std::optional<SetUp> set_up = {}) : env_(env), set_up_(set_up) {}

  /// Without a set-up, an idle engine runs inside this call.
  void submit(Job& job) {
    jobs_.push_back(job);
    if (std::exchange(idle_, false)) begin();
  }

  Next next() { return {this}; }
  /// Whether the engine is waiting for a Job.
  [[nodiscard]] bool idle() const { return idle_; }

 private:
  void begin() {
    if (!set_up_) return coroutine.resume();
    Simulation& sim = env_.sim;
    jobs_.front().op.start = sim.now();
    set_up_->meter->begin(sim.now());
    sim.schedule(*this, sim.after(env_.jittered(set_up_->time)));
  }

  Environment& env_;
  IntrusiveList<Job> jobs_;
  std::optional<SetUp> set_up_;
  bool idle_ = false;
};

}  // namespace kernbench::detail
