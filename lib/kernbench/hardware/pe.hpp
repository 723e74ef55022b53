#pragma once

#include <optional>

#include "kernbench/hardware/dma_queue.hpp"
#include "kernbench/hardware/timed_engine.hpp"

namespace kernbench::detail {

/// One PE's CPU and engines: commands in, timed Ops out.
class Pe {
 public:
  explicit Pe(Environment& env);

  /// The command reaches its engine `issue_cycles` after the CPU is free.
  void issue(Command& command) {
    command.dispatched = false;
    ++issued_;
    commands_.submit(command);
  }

  /// Puts `job` straight into its engine's queue, as the scheduler does.
  void submit(Job& job);

  [[nodiscard]] Simulation& simulation() const { return env_.sim; }
  BusyMeter& meter(Engine engine) { return meters_[engine]; }

  /// Starts counting for `active` and `occupancy`.
  void mark();
  [[nodiscard]] bool active() const { return issued_ > 0; }
  [[nodiscard]] Duration occupancy(Engine engine) const {
    return meters_[engine].total(env_.sim.now()) - marks_[engine];
  }

 private:
  Process run_cpu();
  DmaQueue& dma(std::optional<DmaQueue>& queue);

  Environment& env_;
  EnumArray<Engine, BusyMeter, all_engines.size()> meters_;
  Index issued_ = 0;
  Inbox commands_;
  TimedEngine fetch_;
  TimedEngine gemm_;
  TimedEngine math_;
  TimedEngine store_;
  std::optional<DmaQueue> reads_;
  std::optional<DmaQueue> writes_;
  EngineTimes marks_;
};

}  // namespace kernbench::detail
