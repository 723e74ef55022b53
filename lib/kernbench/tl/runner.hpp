#pragma once

#include <array>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "kernbench/hardware/machine.hpp"
#include "kernbench/tl/actor.hpp"
#include "kernbench/tl/kernel_body.hpp"

namespace kernbench::detail {

/// Runs one launch's kernels at a time on a Machine, and keeps the first failure.
class Runner {
 public:
  /// `values` is null in a timing-only run.
  Runner(Simulation& sim, const Topology& topology, Reporter& reporter, ValueSource* values)
      : sim_(sim), topology_(topology), reporter_(reporter), values_(values), finished_(sim, 0) {}

  /// Begins a launch, with or without kernels.
  void prepare(Machine& machine, std::string_view name);
  /// Runs `body` on each of `pes` until all have ended.
  Task<> run(const std::vector<PeId>& pes, const KernelBody& body);
  /// Starts a coroutine for the `tl.spawn` command `spawn`.
  void start_child(Issued& spawn, KernelBody body);

  /// Stops the simulation, with `error` worded as a KernelError that blames `actor`.
  void fail(const Actor& actor, const std::exception_ptr& error) noexcept;
  /// The same for an error that reached no kernel.
  void fail(const std::exception_ptr& error) noexcept;
  [[nodiscard]] bool failed() const { return failure_ != nullptr; }
  [[nodiscard]] std::exception_ptr failure() const { return failure_; }
  /// Once the simulation has been cleared of a failed launch.
  void forget_launch();

  [[nodiscard]] Simulation& simulation() const { return sim_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Machine& machine() const { return *machine_; }
  [[nodiscard]] Reporter& reporter() const { return reporter_; }
  [[nodiscard]] const std::vector<Observer*>& watchers() const { return reporter_.detail_observers(); }
  [[nodiscard]] ValueSource* values() const { return values_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::array<Index, 3>& programs() const { return programs_; }
  /// Whether every coroutine that was asked for has begun.
  [[nodiscard]] bool all_started() const { return starting_ == 0; }
  /// In the order they started.
  [[nodiscard]] const IntrusiveList<Actor>& actors() const { return actors_; }

  /// Notes that a kernel issued or completed something now, and returns the time.
  Time note_progress() { return last_progress_ = sim_.now(); }
  [[nodiscard]] Time last_progress() const { return last_progress_; }

  void note_scratch(PeId pe, Bytes in_use) noexcept {
    scratch_peak_ = std::max(scratch_peak_, in_use);
    report_safely([&](Observer& observer) { observer.on_scratch(pe, sim_.now(), in_use); });
  }
  [[nodiscard]] Bytes scratch_peak() const { return scratch_peak_; }

  /// For destructors: an observer's exception fails the launch instead of leaving.
  template <class Report>
  void report_safely(Report report) noexcept {
    try {
      for (Observer* observer : watchers()) report(*observer);
    } catch (...) {
      fail(std::current_exception());
    }
  }

 private:
  Task<> run_actor(PeState& state, Range arena, Issued* spawn, KernelBody body);
  void record(const Actor* actor, const std::exception_ptr& error) noexcept;

  Simulation& sim_;
  const Topology& topology_;
  Reporter& reporter_;
  ValueSource* values_;
  CommandPool command_pool_;
  std::map<PeId, PeState> states_;

  Machine* machine_ = nullptr;
  std::string name_;
  std::array<Index, 3> programs_{};
  IntrusiveList<Actor> actors_;
  Index starting_ = 0;
  Index running_ = 0;
  Resource finished_;
  Time last_progress_{};
  Bytes scratch_peak_ = 0;
  std::exception_ptr failure_;
  /// Whether `failure_` came from a destructor that an exception ran, in which case that exception is the real cause.
  bool failure_is_symptom_ = false;
};

}  // namespace kernbench::detail
