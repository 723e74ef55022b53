#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "kernbench/hardware/composite_plan.hpp"
#include "kernbench/hardware/job.hpp"
#include "kernbench/tl/pending.hpp"

namespace kernbench::detail {

/// A live tile's memory.
struct Allocation {
  /// The arena's top before it.
  Bytes top_before = 0;
  View view;
  SourceLine line;
};

/// What every command looks at, kept apart from the Allocation so that a PE's all fit a few cache lines.
struct TileUse {
  /// 0 while the slot is free.
  std::uint64_t generation = 0;
  /// By unfinished commands.
  std::int32_t readers = 0;
  std::int32_t writers = 0;
};

/// A kernel's command, from `tl` until it completes. The slot is then used again.
struct Issued : Command {
  struct InUse : ListNode {
    Issued* command;
  };

  Issued() { in_use.command = this; }

  /// The slots of the tiles that it reads and writes, noted as it is checked.
  std::array<std::uint32_t, CompositePlan::max_operands> read_slots{};
  std::uint32_t reads = 0;
  std::optional<std::uint32_t> written_slot;

  /// What the kernel called: "load", "dot", "exp".
  std::string_view name;
  Actor* actor = nullptr;
  /// `op.command` while it is under way, and otherwise 0.
  CommandId id = 0;
  bool spawn = false;
  /// Its buffers, or the arena of the coroutine that it spawned.
  Range reserved;
  IntrusiveList<CommandAwaiter> waiters;
  InUse in_use;
  std::unique_ptr<CompositePlan> plan_storage;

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

/// The tiles and commands of one PE, whichever of its coroutines made them. It outlives launches, so that a handle
/// from an earlier one is recognised.
class PeState {
 public:
  static constexpr Index most_commands = Index{1} << 18;

  PeState(PeId id, PhysAddr scratch)
      : id_(id), scratch_(scratch), generations_(static_cast<std::uint64_t>(id) << generation_bits) {}

  [[nodiscard]] PeId id() const { return id_; }
  /// Offset 0 of its TCM.
  [[nodiscard]] PhysAddr scratch() const { return scratch_; }

  /// Gives `view` a slot, as its owner.
  Tile add_tile(View view, Bytes top_before, SourceLine line);
  void remove_tile(std::uint32_t slot);
  [[nodiscard]] const Allocation& allocation(std::uint32_t slot) const { return allocations_[slot]; }
  [[nodiscard]] bool in_use(std::uint32_t slot) const { return tiles_[slot].readers + tiles_[slot].writers > 0; }
  [[nodiscard]] bool is_live(const View& tile, std::uint64_t generation) const {
    return tile.owner < tiles_.size() && tiles_[tile.owner].generation == generation;
  }

  /// A free slot to fill in. Until `begin` it stays free, so a check that throws leaves nothing behind.
  Issued& draft() {
    if (free_commands_.empty()) free_commands_.push_back(&commands_.emplace_back());
    return *free_commands_.back();
  }
  /// Throws Fault if an unfinished command writes what `command` uses, or reads what it writes.
  void require_no_hazard(Issued& command) const;
  /// `command` is the draft, and has been checked for hazards.
  void begin(Issued& command);
  void end(Issued& command);

  /// Oldest first.
  [[nodiscard]] const IntrusiveList<Issued::InUse>& unfinished() const { return unfinished_; }
  /// The oldest unfinished command that uses the tile in `slot`, which has one.
  [[nodiscard]] const Issued& user_of(std::uint32_t slot) const;

  /// Forgets every tile and command, after a failed launch.
  void clear();

 private:
  static constexpr int generation_bits = 44;

  /// For a command that shares a tile with an unfinished one, though perhaps not its bytes.
  [[gnu::noinline]] void find_hazard(const Issued& command) const;
  void find_hazard(const Issued& command, const View& tile, bool writes) const;
  [[noreturn, gnu::noinline]] void refuse_more(const Issued& command) const;
  void count_uses(const Issued& command, int change);

  PeId id_;
  PhysAddr scratch_;
  std::vector<TileUse> tiles_;
  IntrusiveList<Issued::InUse> unfinished_;
  Index under_way_ = 0;
  std::vector<Issued*> free_commands_;
  std::vector<Allocation> allocations_;
  std::vector<std::uint32_t> free_tiles_;
  /// Each PE counts in a range of its own, so that a tile of one never passes for a tile of another.
  std::uint64_t generations_;
  std::deque<Issued> commands_;
};

}  // namespace kernbench::detail
