// Every operation as a walk on a Ladder: `scatter` goes up a rung, and `gather` comes down one.

#include <algorithm>

#include "kernbench/ccl/algorithm.hpp"
#include "kernbench/ccl/climb.hpp"
#include "kernbench/ccl/exchange.hpp"
#include "kernbench/ccl/group_state.hpp"

namespace kernbench::ccl {
namespace {

using detail::Climb;
using detail::Ladder;
using detail::Stretch;
using Use = detail::Move::Use;

/// One rank's work on one piece.
class Climber {
 public:
  Climber(const Call& call, const Climb& climb, Index piece, Resource* next_lane)
      : call_(call),
        next_lane_(next_lane),
        climb_(climb),
        ladder_(*climb.ladder),
        ranks_(call.group.size()),
        blocked_(info_of(call.operation).blocked),
        block_(call.size() / ranks_),
        piece_(split_evenly(blocked_ ? block_ : call.size(), climb.pieces, piece)),
        scope_(call.tl->scratch_scope(call.line)),
        top_(ladder_.rungs()) {}

  Task<> run() {
    switch (call_.operation) {
      case Operation::reduce_scatter: return reduce_scatter();
      case Operation::all_gather: return all_gather();
      case Operation::all_to_all: return all_to_all();
      default: return up_and_down(0, {call_.in}, {call_.out});
    }
  }

 private:
  /// Where the rank has some cells: in one of the caller's buffers, or else in a tile.
  struct Holding {
    Buffer buffer;
    Tile tile{};
    Range cells{};
    /// In an all-to-all, the team that they come from. The tile has a row for each member.
    Range sources{0, 1};
  };

  /// An all-reduce. A broadcast or a reduce is the part of it that starts from the root, or leads there.
  Task<> up_and_down(Index rung, Holding from, Holding to) {
    if (alone_on(rung)) {
      co_await up_and_down(rung + 1, from, to);
    } else if (climb_.swap && rung + 1 == top_) {
      co_await swap(rung, from, to);
    } else {
      const Holding part = hold(rung + 1);
      co_await scatter(rung, from, part);
      if (rung + 1 < top_) co_await up_and_down(rung + 1, part, part);
      co_await gather(rung, part, to);
    }
  }

  Task<> reduce_scatter() {
    Holding held{call_.in};
    for (Index rung = 0; rung < top_; ++rung) {
      if (alone_on(rung)) continue;
      const Holding part = hold(rung + 1);
      co_await scatter(rung, held, part);
      held = part;
    }
    co_await detail::write(call_, held.tile, piece_of_block(call_.out));
  }

  Task<> all_gather() {
    Holding held = hold(top_);
    co_await detail::read(call_, piece_of_block(call_.in), held.tile);
    for (Index rung = top_ - 1; rung >= 0; --rung) {
      if (alone_on(rung)) continue;
      const Holding more = ladder_.team(rung, call_.rank).count == 1 ? Holding{call_.out} : hold(rung);
      co_await gather(rung, held, more);
      held = more;
    }
  }

  /// A reduce-scatter that stacks what it would add.
  Task<> all_to_all() {
    Index largest = 0;
    for (Index level = 1; level <= top_; ++level) largest = std::max(largest, ladder_.most_held(level).stacked);
    Tile free = new_tile(offset_of(largest));
    Tile spare = top_ > 1 ? new_tile(offset_of(largest)) : Tile{};
    Holding held{call_.in};
    for (Index rung = 0; rung < top_; ++rung) {
      if (alone_on(rung)) continue;
      const Holding stack{free, free, ladder_.cells(rung + 1, call_.rank), ladder_.team(rung + 1, call_.rank)};
      co_await scatter(rung, held, stack);
      held = stack;
      std::swap(free, spare);
    }

    const std::vector<Index>& order = ladder_.order();
    const Index width = offset_of(1);
    detail::Commands writes;
    for (Index row = 0, rows = 1; row < ranks_; row += std::exchange(rows, 1)) {
      while (row + rows < ranks_ && order[row + rows] == order[row] + rows) ++rows;
      const Stretch blocks = stretch_of({call_.out}, {order[row], rows});
      detail::start_writing(call_, held.tile.rows(row * width, rows * width), blocks, writes);
    }
    while (writes.any()) co_await writes.next();
  }

  Task<> scatter(Index rung, const Holding& from, const Holding& to) {
    const bool from_root = call_.operation == Operation::broadcast;
    const bool reduces = info_of(call_.operation).reduces;
    detail::Moves moves;
    if (!from_root || with_root(rung, call_.rank)) {
      for (const auto& [peer, cells, shift] : ladder_.above(rung, call_.rank))
        moves.outgoing.push_back({peer, stretch_of(from, cells)});
    }
    for (const auto& [peer, cells, shift] : ladder_.below(rung, call_.rank)) {
      if (from_root && !with_root(rung, peer)) continue;
      const Range sources = call_.operation == Operation::all_to_all ? ladder_.team(rung, peer) : to.sources;
      moves.incoming.push_back({peer, stretch_of(to, cells, sources), reduces && shift > 0 ? Use::fold : Use::put});
    }
    return carry_out(std::move(moves));
  }

  Task<> gather(Index rung, const Holding& from, const Holding& to) {
    const bool to_root = call_.operation == Operation::reduce;
    detail::Moves moves;
    for (const auto& [peer, cells, shift] : ladder_.below(rung, call_.rank)) {
      if (!to_root || with_root(rung, peer)) moves.outgoing.push_back({peer, stretch_of(from, cells)});
    }
    if (!to_root || with_root(rung, call_.rank)) {
      for (const auto& [peer, cells, shift] : ladder_.above(rung, call_.rank))
        moves.incoming.push_back({peer, stretch_of(to, cells), has_result(to) ? Use::drop : Use::put});
    }
    return carry_out(std::move(moves));
  }

  /// The teams send each other all that they hold. Each folds it in the same order, and so gets the same bits.
  Task<> swap(Index rung, Holding from, Holding to) {
    const auto sends = [&](Index rank) { return call_.operation != Operation::broadcast || with_root(rung, rank); };
    const auto keeps = [&](Index rank) { return call_.operation != Operation::reduce || with_root(rung, rank); };
    const Range own = ladder_.cells(rung, call_.rank);
    if (sends(call_.rank) && !from.buffer.is_tile()) {
      const Holding loaded = hold(rung);
      co_await detail::read(call_, stretch_of(from, own), loaded.tile);
      from = loaded;
    }

    const bool reduces = info_of(call_.operation).reduces;
    const Holding result = reduces ? hold(rung) : to;
    std::vector<Ladder::Overlap> peers = ladder_.beside(rung, call_.rank);
    detail::Moves moves;
    for (const auto& [peer, cells, shift] : peers) {
      const bool needless = peer == call_.rank && !reduces && (to.tile || has_result(to));
      if (sends(call_.rank) && keeps(peer) && !needless) moves.outgoing.push_back({peer, stretch_of(from, cells)});
    }
    const auto team_of = [&](const Ladder::Overlap& overlap) { return ladder_.team(rung, overlap.peer).first; };
    std::stable_sort(peers.begin(), peers.end(), [&](const auto& a, const auto& b) { return team_of(a) < team_of(b); });
    for (const Ladder::Overlap& overlap : peers) {
      const bool needless = overlap.peer == call_.rank && !reduces && (to.tile || has_result(to));
      if (!sends(overlap.peer) || !keeps(call_.rank) || needless) continue;
      const Use use = reduces && team_of(overlap) > 0 ? Use::fold : Use::put;
      moves.incoming.push_back({overlap.peer, stretch_of(result, overlap.cells), use});
    }
    co_await carry_out(std::move(moves));
    if (reduces && keeps(call_.rank)) co_await detail::write(call_, result.tile, stretch_of(to, own));
  }

  Task<> carry_out(detail::Moves moves) {
    const Bytes room = climb_.lane_bytes - held_ * size_of(call_.dtype());
    co_await detail::carry_out(call_, info_of(call_.operation).name, std::move(moves), room);
    if (next_lane_ != nullptr) std::exchange(next_lane_, nullptr)->release();
  }

  [[nodiscard]] bool alone_on(Index rung) const { return rung + 1 < top_ && ladder_.joined(rung, call_.rank) == 1; }
  [[nodiscard]] bool with_root(Index level, Index rank) const {
    return ladder_.team(level, rank) == ladder_.team(level, call_.root);
  }
  /// True of the root's output in a broadcast in place.
  [[nodiscard]] bool has_result(const Holding& holding) const {
    return call_.operation == Operation::broadcast && !holding.tile && overlap(call_.in.view(), call_.out.view());
  }

  /// How many of the piece's elements lie before `cell`.
  [[nodiscard]] Index offset_of(Index cell) const {
    return (blocked_ ? cell * piece_.count : cell * piece_.count / ranks_) * call_.grain;
  }
  [[nodiscard]] Index size_of_cells(Range cells) const { return offset_of(cells.end()) - offset_of(cells.first); }

  [[nodiscard]] Stretch stretch_of(const Holding& holding, Range cells, Range sources) const {
    const Index grain = call_.grain;
    if (holding.tile) {
      const Index width = size_of_cells(holding.cells);
      const Index first = offset_of(cells.first) - offset_of(holding.cells.first);
      return {holding.tile, (sources.first - holding.sources.first) * width + first, size_of_cells(cells),
              sources.count, width};
    }
    if (!blocked_) return {holding.buffer, piece_.first * grain + offset_of(cells.first), size_of_cells(cells)};
    return {holding.buffer, (cells.first * block_ + piece_.first) * grain, offset_of(1), cells.count, block_ * grain};
  }
  [[nodiscard]] Stretch stretch_of(const Holding& holding, Range cells) const {
    return stretch_of(holding, cells, holding.sources);
  }
  /// Of a buffer that is only this rank's block.
  [[nodiscard]] Stretch piece_of_block(const Buffer& buffer) const { return stretch_of({buffer}, {0, 1}); }

  Tile new_tile(Index elements) {
    held_ += elements;
    const Index buffers = Pipe::buffers_for(call_.group.settings().window);
    return detail::new_buffer(call_, info_of(call_.operation).name, elements, tiles_++, buffers);
  }
  /// A tile for the rank's cells on `level`.
  Holding hold(Index level) {
    const Range cells = ladder_.cells(level, call_.rank);
    const Tile tile = new_tile(size_of_cells(cells));
    return {tile, tile, cells};
  }

  const Call& call_;
  /// Waits for the end of this one's first exchange, if it is not null.
  Resource* next_lane_;
  const Climb& climb_;
  const Ladder& ladder_;
  Index ranks_;
  bool blocked_;
  Index block_;
  /// Of the whole buffer, or of each block.
  Range piece_;
  ScratchScope scope_;
  Index top_;
  /// The elements in its tiles, and how many those are.
  Index held_ = 0;
  Index tiles_ = 0;
};

Task<> climb_in_lane(TLContext& tl, Call call, const Climb* climb, Index lane, Resource* next_lane) {
  call.tl = &tl;
  call.lane = call.lane * climb->lanes + lane;
  // Lanes take many turns to fall into step, and the fewer the ranks, the more that shows.
  const Index together = std::max<Index>(64 / call.group.size(), 2);
  for (const Range turns : call.rounds(ceil_div(climb->pieces - lane, climb->lanes), together, climb->piece_size)) {
    for (Index turn = turns.first; turn < turns.end(); ++turn) {
      Climber climber{call, *climb, turn * climb->lanes + lane, std::exchange(next_lane, nullptr)};
      co_await climber.run();
    }
  }
}

/// While one lane's piece crosses the slow links, another's is read from HBM or written there.
Task<> climb_in_lanes(Call call, Ladder::Rungs rungs) {
  TLContext& tl = *call.tl;
  const Climb climb = detail::plan_climb(detail::trial_of(call), rungs);
  if (climb.lanes == 1) {
    co_await climb_in_lane(tl, call, &climb, 0, nullptr);
    co_return;
  }
  detail::Commands lanes;
  Resource started{tl.simulation(), 0};
  for (Index lane = 0; lane < climb.lanes; ++lane) {
    // Lanes that began together would stay in step, and want the same links at the same time.
    if (lane > 0) co_await started.acquire();
    lanes.add(tl.spawn({climb.lane_bytes, call.line}, climb_in_lane, call, &climb, lane, &started));
  }
  while (lanes.any()) co_await lanes.next();
}

}  // namespace

Task<> multilevel(Call call) { return climb_in_lanes(std::move(call), Ladder::Rungs::by_level); }

Task<> direct_exchange(Call call) { return climb_in_lanes(std::move(call), Ladder::Rungs::one); }

}  // namespace kernbench::ccl
