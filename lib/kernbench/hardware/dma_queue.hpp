#pragma once

#include "kernbench/hardware/busy_meter.hpp"
#include "kernbench/hardware/environment.hpp"
#include "kernbench/sim/queue.hpp"

namespace kernbench::detail {

/// One direction of a PE's DMA engine.
class DmaQueue {
 public:
  DmaQueue(Environment& env, BusyMeter& meter);

  void submit(Job& job) { jobs_.try_push(&job); }

 private:
  /// Sets commands up one at a time, while fewer than `queue_depth` are under way.
  Task<> run();
  Task<> transfer(Job& job, Index age);

  Environment& env_;
  BusyMeter& meter_;
  Queue<Job*> jobs_;
  Resource depth_;
  Resource streams_;
};

}  // namespace kernbench::detail
