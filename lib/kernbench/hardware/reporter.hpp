#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernbench/ops/observer.hpp"
#include "kernbench/sim/simulation.hpp"

namespace kernbench::detail {

/// Tells observers what the machine does, and numbers it.
class Reporter {
 public:
  explicit Reporter(Simulation& sim) : sim_(sim) {}

  void add(Observer& observer);
  /// False if it was not watching.
  bool remove(const Observer& observer);
  /// Call before telling observers anything after the harness has run, since it may have destroyed some.
  void forget_destroyed();

  [[nodiscard]] bool detailed() const { return !detail_observers_.empty(); }
  [[nodiscard]] const std::vector<Observer*>& observers() const { return observers_; }
  [[nodiscard]] const std::vector<Observer*>& detail_observers() const { return detail_observers_; }

  CommandId new_command() { return ++commands_; }
  ActorId new_actor() { return ++actors_; }

  /// `op` ends now.
  void finish(Op& op) {
    op.end = sim_.now();
    op.step = sim_.cause();
    for (Observer* observer : observers_) observer->on_op(op);
  }

  /// A wait of `op` that began at `start` ends now, and becomes the cause of whatever this event goes on to do.
  void step(const Op& op, Time start, ResourceKind spent_on, std::optional<Engine> busy) {
    if (detailed()) [[unlikely]] {
      record_step(op, start, spent_on, busy);
    }
  }
  /// The same, with `record`'s start, times and engine filled in.
  void step(const Op& op, Step& record);
  void launch_step(Time start);

  // Whatever stores a cause outside a scheduled event must say so with one of the next two, or the critical path may
  // forget it.

  /// The present cause may be taken up again at any time up to `until`.
  void keep_cause(Time until);
  /// A record for a wait that begins now. The present cause is kept for as long as it lives.
  std::shared_ptr<Step> open_step();
  /// Every Step so far that a later one may have as its parent.
  std::vector<StepId> causes();

 private:
  struct KeptCause {
    StepId cause = 0;
    Time until{};
  };
  struct OpenStep : ListNode {
    Step record;
  };

  void drop_expired_causes();
  [[gnu::noinline]] void record_step(const Op& op, Time start, ResourceKind spent_on, std::optional<Engine> busy);
  void publish(Step& record);

  Simulation& sim_;
  std::vector<Observer*> observers_;
  std::vector<Observer*> detail_observers_;
  /// One for each of `observers_`.
  std::vector<Handle<Observer>> handles_;
  CommandId commands_ = 0;
  ActorId actors_ = 0;
  StepId steps_ = 0;
  std::vector<KeptCause> kept_causes_;
  IntrusiveList<OpenStep> open_steps_;
};

}  // namespace kernbench::detail
