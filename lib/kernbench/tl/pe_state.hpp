#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "kernbench/tl/issued.hpp"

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

/// The tiles and commands of one PE, whichever of its coroutines made them. It outlives launches, so that a handle
/// from an earlier one is recognised.
class PeState {
 public:
  static constexpr Index most_commands = Index{1} << 18;

  PeState(CommandPool& pool, PeId id, PhysAddr scratch)
      : pool_(pool), id_(id), scratch_(scratch), generations_(static_cast<std::uint64_t>(id) << generation_bits) {}

  [[nodiscard]] PeId id() const { return id_; }
  [[nodiscard]] CommandPool& pool() const { return pool_; }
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

  /// Throws Fault if an unfinished command writes what `command` uses, or reads what it writes.
  void require_no_hazard(const Issued& command) const;
  /// `command` is the pool's next, and has been checked for hazards.
  void begin(Issued& command);
  void end(Issued& command);

  /// Oldest first.
  [[nodiscard]] const CommandList& unfinished() const { return unfinished_; }
  /// The oldest unfinished command that uses the tile in `slot`, which has one.
  [[nodiscard]] const Issued& user_of(std::uint32_t slot) const;

  /// Forgets every tile and command, after a failed launch.
  void clear();

 private:
  static constexpr int generation_bits = 44;

  /// For a command that shares a tile with an unfinished one, though perhaps not its bytes.
  [[gnu::noinline]] void find_hazard(const Issued& command, const View& tile, bool writes) const;
  void count_uses(const Issued& command, int change);

  CommandList unfinished_;
  Index under_way_ = 0;
  CommandPool& pool_;
  PeId id_;
  PhysAddr scratch_;
  boost::container::small_vector<TileUse, 24> tiles_;
  std::vector<Allocation> allocations_;
  std::vector<std::uint32_t> free_tiles_;
  /// Each PE counts in a range of its own, so that a tile of one never passes for a tile of another.
  std::uint64_t generations_;
};

}  // namespace kernbench::detail
