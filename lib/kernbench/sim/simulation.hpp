#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <vector>

#include "kernbench/base/units.hpp"
#include "kernbench/sim/event_queue.hpp"
#include "kernbench/sim/process.hpp"

namespace kernbench {

namespace detail {

/// What `sim/asio.hpp` attaches to a Simulation, so that this header needs no Asio.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  /// Called on the running thread before and after each run. Throws Error for misuse.
  virtual void check() = 0;
};

}  // namespace detail

/// The simulated clock and its events. Equal times run in the order they were scheduled. Single-threaded.
class Simulation {
 public:
  struct Until {
    Time time = end_of_time;
    Index events = std::numeric_limits<Index>::max();
  };
  enum class Stop : std::uint8_t { idle, requested, time_limit, event_limit };

  struct [[nodiscard]] Delay : Event, std::suspend_always {
    Delay(Simulation& simulation, Time when) : sim(&simulation) { time = when; }
    void await_suspend(std::coroutine_handle<> waiter) {
      coroutine = waiter;
      sim->schedule(*this, time);
    }

    Simulation* sim;
  };

  Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  [[nodiscard]] Time now() const { return queue_.now(); }
  /// Whether no event is scheduled.
  [[nodiscard]] bool idle() { return queue_.empty(); }
  /// How many events have run.
  [[nodiscard]] Index events() const { return events_; }

  /// `co_await sim.delay(10ns)`. A zero delay lets everything else due now run first.
  /// Throws Error for a negative delay, or one that ends past `end_of_time`.
  Delay delay(Duration duration) { return {*this, after(duration)}; }
  /// When such a delay would end.
  [[nodiscard]] Time after(Duration duration) const {
    // As unsigned, a negative one is too long.
    const auto left = static_cast<std::uint64_t>((end_of_time - now()).count());
    if (static_cast<std::uint64_t>(duration.count()) > left) refuse_delay(duration);
    return now() + duration;
  }

  /// Starts `task` at the current time, after what is already due. Its exception leaves `run()`.
  void spawn(Task<> task);
  /// Runs `process` inside this call, until it first waits.
  void start(Process process) { roots_.start(*this, process); }

  /// Runs events until none is left, `stop()` is called or a limit is reached. It can be called again.
  Stop run(Until until);
  Stop run() { return run(Until{}); }

  /// Makes `run()` return after the current event.
  void stop() { last_event_ = 0; }
  /// Makes `run()` throw `error` after the current event. The first failure wins.
  void fail(std::exception_ptr error);

  /// Destroys every spawned coroutine, suspended or not yet started. The clock keeps its time.
  void clear();

  /// Runs `event`, which is not scheduled already, at `time`, which is not in the past.
  void schedule(Event& event, Time time) {
    event.time = time;
    event.cause = cause_;
    queue_.push(event);
  }
  void schedule_now(Event& event) {
    event.cause = cause_;
    queue_.push_ready(event);
  }
  /// Runs `event` straight after this one, as its continuation, while what both touch is still in the host's cache.
  void schedule_next(Event& event) {
    event.cause = cause_;
    queue_.push_next(event);
  }
  /// Runs `event` when nothing else is due at the current time.
  void schedule_last(Event& event) {
    event.cause = cause_;
    queue_.push_last(event);
  }

  /// A token that each event inherits from the event that scheduled it. Models set it to trace causality.
  [[nodiscard]] std::uint64_t cause() const { return cause_; }
  void set_cause(std::uint64_t cause) { cause_ = cause; }
  /// The present one, and that of each scheduled event.
  [[nodiscard]] std::vector<std::uint64_t> causes() const;

  std::unique_ptr<detail::Attachment>& attachment() { return attachment_; }

 private:
  [[noreturn]] static void refuse_delay(Duration duration);

  Index events_ = 0;
  Index last_event_ = 0;
  std::uint64_t cause_ = 0;
  detail::EventQueue queue_;
  detail::Processes roots_;
  std::exception_ptr error_;
  bool running_ = false;
  std::unique_ptr<detail::Attachment> attachment_;
};

}  // namespace kernbench
