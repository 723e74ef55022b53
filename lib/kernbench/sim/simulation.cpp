#include "kernbench/sim/simulation.hpp"

#include <algorithm>

namespace kernbench {
namespace detail {

struct Root {
  using promise_type = RootPromise;  // NOLINT(readability-identifier-naming)
  RootPromise* promise;
};

/// Owns a spawned Task, and frees itself when that ends.
struct RootPromise : PooledPromise, ListNode {
  std::coroutine_handle<RootPromise> handle() { return std::coroutine_handle<RootPromise>::from_promise(*this); }

  Root get_return_object() { return {this}; }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static std::suspend_never final_suspend() noexcept { return {}; }
  void return_void() noexcept {}
  void unhandled_exception() const { sim->fail(std::current_exception()); }

  Simulation* sim = nullptr;
  Event start;
};

}  // namespace detail

namespace {

detail::Root as_root(Task<> task) { co_await task; }

class RunningFlag {
 public:
  explicit RunningFlag(bool& running) : running_(running) {
    if (std::exchange(running, true)) throw Error("a simulation cannot be run from inside one of its own coroutines");
  }
  RunningFlag(const RunningFlag&) = delete;
  RunningFlag& operator=(const RunningFlag&) = delete;
  ~RunningFlag() { running_ = false; }

 private:
  bool& running_;
};

}  // namespace

Simulation::Simulation() = default;

Simulation::~Simulation() { clear(); }

void Simulation::spawn(Task<> task) {
  detail::RootPromise& root = *as_root(std::move(task)).promise;
  root.sim = this;
  root.start.coroutine = root.handle();
  roots_.push_back(root);
  schedule_now(root.start);
}

Simulation::Stop Simulation::run(Until until) {
  const RunningFlag running{running_};
  if (attachment_) attachment_->check();
  last_event_ = error_ ? 0 : events_ + std::clamp<Index>(until.events, 1, std::numeric_limits<Index>::max() - events_);
  Stop reason = Stop::event_limit;
  while (events_ < last_event_) {
    Event* event = queue_.pop(until.time);
    if (event == nullptr) {
      reason = queue_.empty() ? Stop::idle : Stop::time_limit;
      break;
    }
    ++events_;
    cause_ = event->cause;
    if (event->action != nullptr) {
      event->action(*event);
    } else {
      event->coroutine.resume();
    }
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  if (attachment_) attachment_->check();
  return last_event_ == 0 ? Stop::requested : reason;
}

void Simulation::fail(std::exception_ptr error) {
  if (!error_) error_ = std::move(error);
  stop();
}

void Simulation::clear() {
  // Newest first: a coroutine may refer to the locals of the one that spawned it. Destructors may spawn more.
  while (!roots_.empty()) roots_.back().handle().destroy();
  error_ = nullptr;
}

void Simulation::refuse_delay(Duration duration) {
  if (duration < Duration::zero()) throw Error("a delay cannot be negative, got " + format_ns(duration));
  detail::throw_past_end_of_time();
}

}  // namespace kernbench
