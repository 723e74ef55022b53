#pragma once

#include "kernbench/hardware/inbox.hpp"
#include "kernbench/sim/resource.hpp"

namespace kernbench::detail {

/// One direction of a PE's DMA engine.
class DmaQueue {
 public:
  DmaQueue(Environment& env, BusyMeter& meter);

  void submit(Job& job) { jobs_.submit(job); }

 private:
  /// Sets commands up one at a time, while fewer than `queue_depth` are under way.
  Process run();
  /// Between a PE and a slice.
  Process transfer(Job& job, Index age);
  /// Over several banks, or to several PEs.
  Process spread(Job& job, Index age);
  void end(Job& job);
  const Path& path_of(const Job& job, PhysAddr in_hbm);

  Environment& env_;
  BusyMeter& meter_;
  Inbox jobs_;
  Resource depth_;
  Resource streams_;

  // The last path, which is usually the next one too.
  const Path* path_ = nullptr;
  PhysAddr slice_;
  Index noc_ = 0;
};

}  // namespace kernbench::detail
