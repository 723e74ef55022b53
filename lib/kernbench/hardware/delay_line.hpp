#pragma once

#include "kernbench/hardware/environment.hpp"
#include "kernbench/sim/ring.hpp"

namespace kernbench::detail {

/// Tokens that reach one coroutine a fixed latency after they are posted: a link's packets, or its credits.
/// A token that arrives before it is wanted costs the host no event.
class DelayLine : Event {
 public:
  struct [[nodiscard]] Take {
    [[nodiscard]] bool await_ready() const { return line->try_take(); }
    void await_suspend(std::coroutine_handle<> waiter) const {
      line->coroutine = waiter;
      line->starved_ = line->tokens_.empty();
      if (!line->starved_) line->await_first();
    }
    void await_resume() const {}

    DelayLine* line;
  };

  /// `arrived` tokens are there from the start.
  DelayLine(Environment& env, const Latency& latency, Index arrived)
      : Event(arrive), env_(env), delay_(latency.total), arrived_(arrived), latency_(latency) {}

  /// On behalf of `op`.
  void post(const Op& op) { post(op, latency_, delay_); }
  /// For a token that comes another way. It is still taken after those before it.
  void post(const Op& op, const Latency& latency) { post(op, latency, latency.total); }

  Take take() { return {this}; }
  /// Whether the coroutine is waiting, with no token on its way.
  [[nodiscard]] bool starved() const { return starved_; }

 private:
  struct Origin {
    Op op;
    StepId cause = 0;
    const Latency* latency = nullptr;
  };

  void post(const Op& op, const Latency& latency, Duration delay) {
    tokens_.push(env_.sim.after(delay));
    if (env_.reporter.detailed()) note_origin(op, latency);
    if (std::exchange(starved_, false)) await_first();
  }

  bool try_take() {
    if (!tokens_.empty() && tokens_.front() <= env_.sim.now()) {
      drop_first();
      return true;
    }
    if (arrived_ == 0) return false;
    --arrived_;
    return true;
  }

  void drop_first() {
    // An observer that came between two launches has seen only the later tokens.
    if (env_.reporter.detailed() && origins_.size() == tokens_.size()) origins_.pop();
    tokens_.pop();
  }

  [[gnu::noinline]] void note_origin(const Op& op, const Latency& latency) {
    origins_.push({op, env_.sim.cause(), &latency});
    env_.reporter.keep_cause(env_.sim.after(latency.total));
  }

  void await_first() { env_.sim.schedule(*this, tokens_.front()); }

  static void arrive(Event& event) {
    auto& line = static_cast<DelayLine&>(event);
    if (line.env_.reporter.detailed() && line.origins_.size() == line.tokens_.size()) {
      line.env_.sim.set_cause(line.origins_.front().cause);
      line.env_.waited(line.origins_.front().op, *line.origins_.front().latency, std::nullopt);
    }
    line.drop_first();
    line.coroutine.resume();
  }

  Environment& env_;
  Duration delay_;
  Index arrived_;
  bool starved_ = false;
  /// When each arrives.
  Ring<Time> tokens_;
  const Latency& latency_;
  /// Only for observers that want detail.
  Ring<Origin> origins_;
};

}  // namespace kernbench::detail
