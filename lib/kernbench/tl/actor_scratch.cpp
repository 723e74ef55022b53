// An Actor's tiles, and the blocks that its commands hold.
#include <fmt/format.h>

#include "kernbench/ops/fault.hpp"
#include "kernbench/tl/checks.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

Tile Actor::allocate(View layout, SourceLine line) {
  const Bytes top = arena_.top();
  const std::optional<Bytes> offset = arena_.push(layout.bytes(), size_of(layout.dtype));
  if (!offset) overflow("a tile of " + describe(layout), layout.bytes(), line);
  layout.space = Space::tcm;
  layout.address = state_.scratch() + *offset;
  const Tile tile = state_.add_tile(layout, top, line);
  tiles_.push_back(tile.view().owner);
  for (Observer* observer : runner_.watchers()) observer->on_allocate(tile.view());
  scratch_changed();
  return tile;
}

PhysAddr Actor::reserve(Issued& command, Bytes bytes) {
  if (bytes == 0) return state_.scratch();
  state_.require_no_hazard(command);  // Nothing may throw once the block is held.
  const std::optional<Range> block = arena_.reserve(bytes);
  if (!block)
    overflow(command.spawn ? "the arena of spawn" : fmt::format("the buffers of {}", command.name), bytes,
             command.op.line);
  command.reserved = *block;
  const PhysAddr address = state_.scratch() + block->first;
  for (Observer* observer : runner_.watchers())
    observer->on_allocate(View::dense(Space::tcm, address, 1, bytes, DType::i8));
  scratch_changed();
  return address;
}

void Actor::free_tiles(std::size_t count, SourceLine scope) noexcept {
  if (count >= tiles_.size()) return;
  arena_.pop_to(state_.allocation(tiles_[count]).top_before);
  for (; tiles_.size() > count; tiles_.pop_back()) {
    if (state_.in_use(tiles_.back()) && !runner_.failed()) {
      const Allocation& tile = state_.allocation(tiles_.back());
      const Issued& user = state_.user_of(tiles_.back());
      try {
        throw Fault{scope, fmt::format("this scratch_scope ends while the {} at {} still uses a tile that was "
                                       "allocated in it at {}; await that command inside the scope, or allocate "
                                       "the tile before it",
                                       user.name, to_string(user.op.line), to_string(tile.line))};
      } catch (const std::exception&) {  // Also if there is no memory for the message.
        runner_.fail(*this, std::current_exception());
      }
    }
    state_.remove_tile(tiles_.back());
  }
  scratch_changed();
}

/// A spawned coroutine's arena counts whole, in its parent's.
void Actor::scratch_changed() {
  if (!spawned_) runner_.note_scratch(state_.id(), arena_.in_use());
}

}  // namespace kernbench::detail
