#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "kernbench/hardware/composite_plan.hpp"
#include "kernbench/hardware/job.hpp"
#include "kernbench/tl/pending.hpp"

namespace kernbench::detail {

/// A command's place among its PE's unfinished ones, or among the free slots.
struct CommandEntry : ListNode {};

/// A kernel's command, from `tl` until it completes. Its `op.command` is then 0, and the slot is used again.
struct alignas(cache_line) Issued : Command, CommandEntry {
  Actor* actor = nullptr;
  IntrusiveList<CommandAwaiter> waiters;
  /// Its buffers, or the arena of the coroutine that it spawned.
  Range reserved;

  bool spawn = false;
  /// What the kernel called: "load", "dot", "exp".
  std::string_view name;

  /// Calls `visit(view, writes)` for each tile that it uses.
  template <class Visit>
  void for_each_tile(Visit visit) const {
    if (op.out.space == Space::tcm) visit(op.out, true);
#pragma GCC unroll 3
    for (const View& input : op.in) {
      if (input.space == Space::tcm) visit(input, false);
    }
    if (plan == nullptr) return;
    for (const CompositePlan::Fused& fused : plan->epilogue) {
      if (fused.operand.space == Space::tcm) visit(fused.operand, false);
    }
  }
};

using CommandList = IntrusiveList<Issued, CommandEntry>;

/// The slots of all PEs' commands, and the plans of the composite ones. What was freed last is used first, since it is
/// still in the host's cache.
class CommandPool {
 public:
  /// Each is there to be filled in. Until `take` it stays free, so a check that throws leaves nothing behind.
  Issued& next() {
    if (free_.empty()) give_back(slots_.emplace_back());
    return free_.front();
  }
  CompositePlan& next_plan() {
    if (free_plans_.empty()) free_plans_.push_back(&plans_.emplace_back());
    return *free_plans_.back();
  }

  Issued& take() {
    if (free_.front().plan != nullptr) free_plans_.pop_back();
    return free_.pop_front();
  }
  void give_back(Issued& command) {
    if (command.plan != nullptr) free_plans_.push_back(command.plan);
    free_.push_front(command);
  }

 private:
  CommandList free_;
  std::vector<CompositePlan*> free_plans_;
  std::deque<Issued> slots_;
  std::deque<CompositePlan> plans_;
};

}  // namespace kernbench::detail
