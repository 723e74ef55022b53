// Internal: not installed.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernbench/analysis/critical_path.hpp"
#include "kernbench/data/data_executor.hpp"
#include "kernbench/runtime/context_options.hpp"
#include "kernbench/runtime/launch_queue.hpp"
#include "kernbench/runtime/result.hpp"
#include "kernbench/runtime/tensor_store.hpp"

namespace kernbench::detail {

/// A clock and the hardware on it, where launches run. A Context keeps one, and makes others for runs that stand for
/// more than they simulate.
class Rig : Observer {
 public:
  /// What the rigs of a Context share.
  struct Setting {
    const Topology& topology;
    const ContextOptions& options;
    const CostModel& cost;
    Wiring& wiring;
    const TensorStore& tensors;
    const std::vector<std::unique_ptr<Observer>>& attached;
  };

  /// `executor` is null in a timing-only run.
  Rig(const Setting& setting, DataExecutor* executor);
  ~Rig() override { sim.clear(); }

  /// Runs `batch` to its end within the limits, and checks and measures it. It throws KernelError, and can run again.
  /// The Result is empty if `twins` prove not to be such, which only a fresh Rig can tell.
  std::optional<Result> run(Batch& batch, const TwinSets* twins = nullptr, const std::optional<Cuts>& cuts = {});

  /// Whether nothing is under way: no coroutine of the harness's, and no credit of a link that is still wired.
  [[nodiscard]] bool at_rest();
  /// Whether credits of the last launch are still on their way.
  [[nodiscard]] bool left_credits() const { return machine->credits_due() > sim.now(); }
  /// Whether anyone but the Context's own counters and critical path would see a launch's operations.
  [[nodiscard]] bool watched();
  /// Lets time pass.
  void advance(Duration duration);

  Simulation sim;
  Reporter reporter{sim};
  std::optional<Machine> machine;
  Runner runner;

 private:
  void on_op(const Op& op) override {
    counter_.add(op, copies(op.pe));
    if (mixed_ != nullptr) mixed_->count(op);
  }
  [[nodiscard]] Index copies(PeId pe) const { return twins_ != nullptr ? twins_->copies(pe) : 1; }

  template <class Call>
  void notify(Call call) {
    for (const auto& observer : setting_.attached) call(*observer);
    for (Observer* observer : reporter.observers()) call(*observer);
  }

  void build_machine();
  void note_credits();
  Task<> run_main(Task<> main, std::optional<StepId>& last_step);
  void simulate(const std::optional<StepId>& last_step);
  [[nodiscard]] Result measure(Duration latency, const LaunchQueue& launches);

  Setting setting_;
  DataExecutor* executor_;
  std::optional<CriticalPath> critical_path_;
  Counter counter_;
  const TwinSets* twins_ = nullptr;
  /// The launches under way, if they have several names.
  LaunchQueue* mixed_ = nullptr;
  /// When the last credit of the launches so far arrives.
  Time settled_{};
};

}  // namespace kernbench::detail
