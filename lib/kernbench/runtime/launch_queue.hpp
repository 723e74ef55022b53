// Internal: not installed.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernbench/runtime/result.hpp"
#include "kernbench/runtime/reuse.hpp"
#include "kernbench/runtime/twins.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

/// What the harness asked for.
struct Launch {
  std::string name;
  /// In rising order.
  std::vector<PeId> pes{};
  KernelBody body{};
  std::optional<Reuse> reuse{};
  /// The harness's coroutine, in place of kernels.
  std::optional<Task<>> main{};
};

/// Launches that are simulated together: one, or all those of a `Context::overlap`.
struct Batch {
  std::string name;
  bool overlapped = false;
  std::deque<Launch> launches{};
};

/// One run of a Batch. Each launch starts when those before it that share a PE with it have ended.
class LaunchQueue {
 public:
  struct Entry {
    Entry(Simulation& sim, Launch& asked) : launch(asked), kernels{asked.name, asked.pes, asked.body}, turn(sim, 0) {}

    Launch& launch;
    Kernels kernels;
    Duration latency{};
    Counter counter;
    /// Released by each of the launches that it waits for.
    Resource turn;
    Index waits = 0;
    std::vector<Entry*> followers;
  };

  /// With `twins`, the PEs that they leave out do not run.
  LaunchQueue(Runner& runner, Batch& batch, const TwinSets* twins);

  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  Task<> run();

  /// Whether the launches have several names, so that `count` must be shown each operation.
  [[nodiscard]] bool mixed() const;
  /// Gives `op` to the launch that last started on its PE, or else to the first.
  void count(const Op& op);
  /// One for each launch, with counts that sum to `all`.
  [[nodiscard]] std::vector<OperatorTime> operators(const Counts& all) const;

 private:
  Task<> run_entry(Entry& entry);
  Task<> run_in_turn(Entry& entry);

  Runner& runner_;
  bool overlapped_;
  std::deque<Entry> entries_;
  std::unordered_map<PeId, Entry*> started_on_;
  Resource ended_;
};

}  // namespace kernbench::detail
