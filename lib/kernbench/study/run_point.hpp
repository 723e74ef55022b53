#pragma once

#include <string>
#include <vector>

#include "kernbench/study/row.hpp"

namespace kernbench {

/// How a point is simulated, whatever the bench.
struct RunOptions {
  /// Its cost model is replaced by that of the bench.
  ContextOptions context{};
  /// Compare values, if there are any, with the bench's reference.
  bool verify = true;
  /// They watch the run, and must outlive it.
  std::vector<Observer*> observers{};
  /// The outputs to leave in `Findings`.
  std::vector<std::string> outputs{};
};

/// For one of many runs side by side, of which only the times and counts matter. Any `values` go unchecked.
RunOptions trial_options(ContextOptions context, bool values);

/// Of a run with values and one without. Values seldom change the work, but a router's do.
bool same_work(const Row& a, const Row& b);

/// Simulates a planned point on a fresh machine. Whatever goes wrong, a failed check and a latency below the roofline
/// included, is left in the row's `error`, unless it is a lack of memory that a MemoryBudget will try again.
Row run_point(const Point& point, const RunOptions& options);

}  // namespace kernbench
