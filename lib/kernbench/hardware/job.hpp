#pragma once

#include "kernbench/ops/op.hpp"
#include "kernbench/sim/event.hpp"

namespace kernbench::detail {

class IpcqLink;
class TimedEngine;
struct CompositePlan;

/// One Op on its way through an engine. Whoever submits it keeps it alive until `done` is called.
struct Job : Event {
  Op op;
  void (*done)(Job&) = nullptr;
  /// For DMA: which of the cube's networks.
  Index noc = 0;

  // A TimedEngine's own notes.
  TimedEngine* engine = nullptr;
  bool queued = false;
};

/// A Job that goes through the PE's CPU first.
struct Command : Job {
  /// For a composite command, `op` holds the whole operands and is not itself reported.
  const CompositePlan* plan = nullptr;
  /// For a send or a receive.
  IpcqLink* link = nullptr;
  /// Whether it has left the CPU.
  bool dispatched = false;
};

}  // namespace kernbench::detail
