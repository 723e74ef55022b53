#pragma once

#include <memory>
#include <span>

#include "kernbench/data/instruction_set.hpp"
#include "kernbench/data/memory_store.hpp"
#include "kernbench/ops/observer.hpp"

namespace kernbench {

/// Gives Ops their effect on a MemoryStore, with the same bits for any number of threads.
/// Ops are queued, and take effect some time before `finish` returns.
class DataExecutor : public Observer, public ValueSource {
 public:
  /// `threads` counts the calling thread, which computes whenever it would otherwise wait.
  explicit DataExecutor(MemoryStore& memory, Index threads = 1,
                        InstructionSet instructions = default_instruction_set());
  ~DataExecutor() override;

  void on_op(const Op& op) override;
  std::vector<double> values_of(const View& view) override;

  /// Returns once every Op has taken effect, after which the store may be used. Throws the first Fault that one met.
  void finish();
  /// After a failed launch: waits as `finish` does, and forgets faults and undelivered messages.
  void abandon() noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Applies a run's op log to `memory`, usually a snapshot from before the run.
void replay(std::span<const Op> log, MemoryStore& memory, InstructionSet instructions = default_instruction_set());

}  // namespace kernbench
