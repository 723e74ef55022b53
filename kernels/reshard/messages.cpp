#include "kernbench/kernels/reshard/messages.hpp"

#include <array>
#include <optional>

#include "kernbench/kernels/reshard/overlap.hpp"

namespace kernbench {
namespace {

/// Messages that a PE has under way in each direction.
constexpr Index lanes = 4;

/// The same on every PE, since both ends of a message must agree on it. Buffers take up to 9/16 of scratch.
Index message_elements(const Topology& topology, DType dtype) {
  return std::max<Index>(
      std::min(topology.pe.ipcq.slot_kib * kib, topology.scratch_bytes() / 4 / lanes) / size_of(dtype), 1);
}

/// An estimate samples so many messages together, since lanes and slots would hide fewer.
Index burst_of(const Topology& topology) { return topology.pe.ipcq.slots + 2 * lanes; }

/// A PE goes round its peers so many times, with a part of what it has for each. Every lap is then like the next.
Index laps_of(const ReshardPlan& plan, const Topology& topology, DType dtype) {
  const Index each = std::max<Index>(burst_of(topology) / plan.rounds(), 1);
  return std::max<Index>(plan.largest_share() / message_elements(topology, dtype) / each, 1);
}

/// A block of elements on its way from a source (side `a`) to a target (side `b`).
struct Piece {
  Overlap rows;
  Overlap cols;

  [[nodiscard]] TensorRef in(const TensorRef& shard, Overlap::Side Overlap::*side) const {
    const TensorRef some = shard.slice(0, {(rows.*side).first, rows.count}, (rows.*side).step);
    return some.view().rank == 2 ? some.slice(1, {(cols.*side).first, cols.count}, (cols.*side).step) : some;
  }
};

/// The messages that carry a Piece.
struct Messages {
  Messages(const Piece& whole, Index elements)
      : piece(whole),
        cols(whole.cols.count, elements),
        rows(whole.rows.count, std::max<Index>(elements / std::max<Index>(whole.cols.count, 1), 1)) {}

  [[nodiscard]] Index size() const { return rows.size() * cols.size(); }
  Piece operator[](Index i) const {
    return {piece.rows.part(rows[i / cols.size()]), piece.cols.part(cols[i % cols.size()])};
  }

  Piece piece;
  Blocks cols;
  Blocks rows;
};

std::vector<Messages> messages_between(const Part& source, const Part& target, Index elements) {
  std::vector<Messages> all;
  const std::vector<Overlap> shared_cols = overlaps(source.cols, target.cols);
  for (const Overlap& rows : overlaps(source.rows, target.rows)) {
    for (const Overlap& cols : shared_cols) all.emplace_back(Piece{rows, cols}, elements);
  }
  return all;
}

/// All the messages from one PE to another, in order.
class Consignment {
 public:
  Consignment(const Part& source, const Part& target, Index elements)
      : pieces_(messages_between(source, target, elements)) {
    for (const Messages& piece : pieces_) firsts_.push_back(firsts_.back() + piece.size());
  }

  [[nodiscard]] Range in_lap(Index lap, Index laps) const {
    const Index first = firsts_.back() * lap / laps;
    return {first, firsts_.back() * (lap + 1) / laps - first};
  }
  Piece operator[](Index i) const {
    const auto piece = std::ranges::upper_bound(firsts_, i) - firsts_.begin() - 1;
    return pieces_[piece][i - firsts_[piece]];
  }

 private:
  std::vector<Messages> pieces_;
  std::vector<Index> firsts_{0};
};

/// A message's buffer, which is filled and then emptied.
struct Lane {
  Tile buffer{};
  Pending<Tile> filled{};
  Pending<> emptied{};
  /// A message's receiver; or where it is stored, and what is there already if it is added to that.
  PeId peer = 0;
  TensorRef target{};
  bool adds = false;
};

/// Keeps several messages under way: each is emptied some turns after it was asked to fill.
class Conveyor {
 public:
  Conveyor(TLContext& tl, ccl::Group team, Index elements, DType dtype) : tl_(tl), team_(team) {
    for (Lane& lane : lanes_) lane.buffer = tl.empty({elements}, dtype);
  }

  /// Loads `from`, and sends it to `peer`.
  Task<> send(TensorRef from, PeId peer) {
    Lane& lane = *co_await next();
    lane = {.buffer = lane.buffer, .filled = tl_.load(from, shaped(lane, from)), .peer = peer};
  }

  /// Receives a message from `peer`, or loads `own` if that is given, and stores it in `to` or adds it there. One that
  /// `waits` starts when all before it are stored.
  Task<> receive(PeId peer, TensorRef own, TensorRef to, bool adds, bool waits) {
    if (waits) co_await drain();
    Lane& lane = *co_await next();
    const Pending<Tile> filled = own ? tl_.load(own, shaped(lane, to)) : tl_.recv(port(peer), shaped(lane, to));
    lane = {.buffer = lane.buffer, .filled = filled, .target = to, .adds = adds};
  }

  Task<> drain() {
    while (emptied_ < filled_) co_await empty_oldest();
    for (const Lane& lane : lanes_) co_await lane.emptied;
  }

 private:
  static Tile shaped(const Lane& lane, const TensorRef& like) {
    return lane.buffer.rows(0, like.size()).reshape(like.shape());
  }
  [[nodiscard]] Port port(PeId peer) const { return team_.port(team_.rank_of(peer)); }

  Task<Lane*> next() {
    if (filled_ - emptied_ > lanes / 2) co_await empty_oldest();
    Lane& lane = lanes_[filled_++ % lanes];
    co_await lane.emptied;
    co_return &lane;
  }

  Task<> empty_oldest() {
    Lane& lane = lanes_[emptied_++ % lanes];
    const auto scope = tl_.scratch_scope();
    const Pending<Tile> loading = lane.adds ? tl_.load(lane.target) : Pending<Tile>{};
    const Tile values = co_await lane.filled;
    const Tile so_far = co_await loading;
    if (lane.adds) co_await tl_.add(values, so_far, values);
    lane.emptied = lane.target ? tl_.store(lane.target, values) : tl_.send(port(lane.peer), values);
  }

  TLContext& tl_;
  ccl::Group team_;
  std::array<Lane, lanes> lanes_;
  Index filled_ = 0;
  Index emptied_ = 0;
};

std::span<const ReshardPlan::Peer> peers_in(const std::vector<ReshardPlan::Peer>& peers, Index round) {
  const auto start = [&](Index wanted) {
    return std::ranges::lower_bound(peers, wanted, {}, &ReshardPlan::Peer::round);
  };
  return {start(round), start(round + 1)};
}

/// Awaits `move(peer, piece)` for each message that this PE's `shard` sends to `peers`, or else gets from them.
KERNBENCH_BEGIN_GENERIC_COROUTINES
template <class Move>
Task<> for_each_message(TLContext& tl, const ReshardPlan& plan, TensorRef shard, bool sends, const Move& move) {
  const std::vector<ReshardPlan::Peer>& peers = sends ? plan.peers(tl.pe()).targets : plan.peers(tl.pe()).sources;
  const Index elements = message_elements(tl.topology(), shard.dtype());
  const Index laps = laps_of(plan, tl.topology(), shard.dtype());
  std::vector<std::optional<Consignment>> known(peers.size());
  for (const Index lap : tl.rounds("reshard's laps", laps)) {
    for (const Index round : tl.rounds("reshard's peers", plan.rounds())) {
      for (const ReshardPlan::Peer& peer : peers_in(peers, round)) {
        if (sends && peer.part->pe == tl.pe()) continue;
        std::optional<Consignment>& slot = known[&peer - peers.data()];
        const Consignment& messages =
            slot ? *slot : slot.emplace(sends ? shard.part() : *peer.part, sends ? *peer.part : shard.part(), elements);
        const Range due = messages.in_lap(lap, laps);
        for (const Range burst : tl.rounds("reshard's messages", blocks(due.count, burst_of(tl.topology())))) {
          for (Index i = burst.first; i < burst.end(); ++i) co_await move(*peer.part, messages[due.first + i]);
        }
      }
    }
  }
}
KERNBENCH_END_GENERIC_COROUTINES

Task<> send_pieces(TLContext& tl, const ReshardPlan* plan, ccl::Group team, TensorRef from) {
  Conveyor conveyor{tl, team, message_elements(tl.topology(), from.dtype()), from.dtype()};
  const auto send = [&](const Part& target, const Piece& piece) {
    return conveyor.send(piece.in(from, &Overlap::a), target.pe);
  };
  co_await for_each_message(tl, *plan, from, true, send);
  co_await conveyor.drain();
}

Task<> receive_pieces(TLContext& tl, const ReshardPlan& plan, ccl::Group team, TensorRef from, TensorRef to) {
  Conveyor conveyor{tl, team, message_elements(tl.topology(), to.dtype()), to.dtype()};
  const bool in_turn = plan.peers(tl.pe()).in_turn;
  const Part* last = nullptr;
  const auto receive = [&](const Part& source, const Piece& piece) {
    const Part* const before = std::exchange(last, &source);
    const bool waits = before != nullptr && (before->term != source.term || (in_turn && before != &source));
    return conveyor.receive(source.pe, source.pe == tl.pe() ? piece.in(from, &Overlap::a) : TensorRef{},
                            piece.in(to, &Overlap::b), source.term > 0 && !plan.keeps_terms(), waits);
  };
  co_await for_each_message(tl, plan, to, false, receive);
  co_await conveyor.drain();
}

Task<> store_zeros(TLContext& tl, TensorRef to) {
  const Index elements = message_elements(tl.topology(), to.dtype());
  const Tile zeros = co_await tl.zeros({std::min(elements, to.size())}, to.dtype());
  for (const Messages& messages : messages_between(to.part(), to.part(), elements)) {
    for (const Index i : tl.rounds("reshard's zeros", messages.size())) {
      const TensorRef block = messages[i].in(to, &Overlap::b);
      co_await tl.store(block, zeros.rows(0, block.size()).reshape(block.shape()));
    }
  }
}

}  // namespace

Task<> detail::exchange_messages(TLContext& tl, const ReshardPlan& plan, ccl::Group team, TensorRef from,
                                 TensorRef to) {
  const auto scope = tl.scratch_scope();
  const ReshardPlan::Peers& peers = plan.peers(tl.pe());
  const Bytes buffers = lanes * round_up(message_elements(tl.topology(), from.dtype()) * size_of(from.dtype()), 4);
  const Pending<> sent =
      team.size() > 1 && !peers.targets.empty() ? tl.spawn(buffers, send_pieces, &plan, team, from) : Pending<>{};
  if (!peers.sources.empty()) {
    co_await receive_pieces(tl, plan, team, from, to);
  } else if (to.size() > 0) {
    co_await store_zeros(tl, to);
  }
  co_await sent;
}

}  // namespace kernbench
