#include "kernbench/tl/pe_state.hpp"

#include <fmt/format.h>

#include <cassert>
#include <span>

#include "kernbench/ops/fault.hpp"

namespace kernbench::detail {

Tile PeState::add_tile(View view, Bytes top_before, SourceLine line) {
  if (free_tiles_.empty()) {
    allocations_.resize(tiles_.size() + 1);
    free_tiles_.reserve(allocations_.capacity());  // Destructors remove tiles, and must not run out of memory.
    tiles_.emplace_back();
    free_tiles_.push_back(static_cast<std::uint32_t>(tiles_.size() - 1));
  }
  view.owner = free_tiles_.back();
  free_tiles_.pop_back();
  tiles_[view.owner] = {++generations_};
  allocations_[view.owner] = {top_before, view, line};
  return {view, generations_};
}

void PeState::remove_tile(std::uint32_t slot) {
  tiles_[slot].generation = 0;
  free_tiles_.push_back(slot);
}

void PeState::require_no_hazard(const Issued& command) const {
  command.for_each_tile([&](const View& tile, bool writes) {
    const TileUse& use = tiles_[tile.owner];
    if (use.writers > 0 || (writes && use.readers > 0)) find_hazard(command, tile, writes);
  });
  if (under_way_ < most_commands) return;
  throw Fault(command.op.line,
              fmt::format("{} commands are under way on this PE, which is the limit; await some before "
                          "issuing more",
                          under_way_));
}

void PeState::count_uses(const Issued& command, int change) {
  command.for_each_tile([&](const View& tile, bool writes) {
    TileUse& use = tiles_[tile.owner];
    (writes ? use.writers : use.readers) += change;
  });
}

void PeState::find_hazard(const Issued& command, const View& tile, bool writes) const {
  for (const Issued& earlier : unfinished_) {
    earlier.for_each_tile([&](const View& other, bool other_writes) {
      if (other.owner != tile.owner || !(writes || other_writes) || !overlap(tile, other)) return;
      throw Fault(command.op.line, fmt::format("{} {} a tile that the {} at {} is still {}; await that command first",
                                               command.name, writes ? "overwrites" : "reads", earlier.name,
                                               to_string(earlier.op.line), other_writes ? "writing" : "reading"));
    });
  }
}

void PeState::begin(Issued& command) {
  unfinished_.push_back(pool_.take());
  ++under_way_;
  count_uses(command, 1);
}

void PeState::end(Issued& command) {
  count_uses(command, -1);
  command.op.command = 0;
  --under_way_;
  static_cast<CommandEntry&>(command).unlink();
  pool_.give_back(command);
}

const Issued& PeState::user_of(std::uint32_t slot) const {
  const Issued* user = nullptr;
  for (const Issued& command : unfinished_) {
    command.for_each_tile([&](const View& tile, bool /*writes*/) {
      if (tile.owner == slot && user == nullptr) user = &command;
    });
  }
  assert(user != nullptr);
  return *user;
}

void PeState::clear() {
  while (!unfinished_.empty()) {
    Issued& command = unfinished_.front();
    static_cast<Event&>(command).unlink();
    end(command);
  }
  tiles_.clear();
  allocations_.clear();
  free_tiles_.clear();
}

}  // namespace kernbench::detail
