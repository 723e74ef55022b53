#include "kernbench/sim/simulation.hpp"

#include <algorithm>

namespace kernbench {
namespace {

Process run_later(Simulation& sim, Task<> task) {
  co_await sim.delay(Duration::zero());
  co_await task;
}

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

void Process::promise_type::unhandled_exception() const { sim->fail(std::current_exception()); }

Simulation::Simulation() = default;

Simulation::~Simulation() { clear(); }

void Simulation::spawn(Task<> task) { start(run_later(*this, std::move(task))); }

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

std::vector<std::uint64_t> Simulation::causes() const {
  std::vector<std::uint64_t> causes = queue_.causes();
  causes.push_back(cause_);
  return causes;
}

void Simulation::fail(std::exception_ptr error) {
  if (!error_) error_ = std::move(error);
  stop();
}

void Simulation::clear() {
  roots_.clear();
  error_ = nullptr;
}

void Simulation::refuse_delay(Duration duration) {
  if (duration < Duration::zero()) throw Error("a delay cannot be negative, got " + format_ns(duration));
  detail::throw_past_end_of_time();
}

}  // namespace kernbench
