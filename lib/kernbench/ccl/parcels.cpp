// The collectives in which each rank lists what it sends to each other one.

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/ccl/collectives.hpp"
#include "kernbench/ccl/exchange.hpp"
#include "kernbench/ccl/group_state.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench::ccl {
namespace {

using detail::Move;
using detail::Moves;

bool adds(const Move& move) { return move.use == Move::Use::fold; }

std::vector<Move> take_sums(std::vector<Move>& moves) {
  std::vector<Move> sums;
  std::copy_if(moves.begin(), moves.end(), std::back_inserter(sums), adds);
  std::erase_if(moves, adds);
  return sums;
}

Task<> exchange_in_steps(const Call& call, std::string_view operation, Moves moves) {
  const Index ranks = call.group.size();
  for (const bool sent : {true, false}) {
    std::vector<Move>& list = sent ? moves.outgoing : moves.incoming;
    const auto step = [&](const Move& move) {
      const Index shift = sent ? move.peer - call.rank : call.rank - move.peer;
      return detail::step_of(shift < 0 ? shift + ranks : shift);
    };
    std::stable_sort(list.begin(), list.end(), [&](const Move& a, const Move& b) { return step(a) < step(b); });
  }
  const Bytes room = Pipe::buffers_for(call.group.settings().window) * call.chunk_bytes;
  return detail::carry_out(call, operation, std::move(moves), room);
}

/// What `exchange` and `all_to_all_v` do, once `list(moves)` has given the parcels.
template <class List>
Task<> exchange_parcels(TLContext& tl, Group group, std::string_view operation, List list, SourceLine line) {
  const auto span = tl.span(operation, line);
  Call call{.tl = &tl, .group = group, .rank = detail::own_rank(tl, group, operation, line), .line = line};
  call.chunk_bytes = group.state().setup().largest_chunk();
  Moves moves;
  list(moves);

  std::vector<detail::Consignment> parcels;
  for (const bool sent : {true, false}) {
    std::vector<Move>& side = sent ? moves.outgoing : moves.incoming;
    std::erase_if(side, [](const Move& move) { return move.data.size() == 0; });
    for (const Move& move : side) {
      const DType dtype = move.data.buffer.view().dtype;
      if (!call.in) call.in = move.data.buffer;
      if (dtype != call.dtype()) {
        throw Fault(line, fmt::format("{} needs data of one type, got {} and {}", operation, name_of(call.dtype()),
                                      name_of(dtype)));
      }
      parcels.push_back({move.peer, sent, dtype, move.data.size(), adds(move)});
    }
  }
  const detail::Visit visit{group, call.rank, {operation}, line};
  group.state().agreement().declare(call.rank, std::move(parcels), line);
  if (!call.in) co_return;
  Moves sums{take_sums(moves.outgoing), take_sums(moves.incoming)};
  co_await exchange_in_steps(call, operation, std::move(moves));
  co_await exchange_in_steps(call, operation, std::move(sums));
}

std::vector<Move> moves_of(std::span<const Parcel> parcels, Index ranks, SourceLine line) {
  std::vector<Move> moves;
  for (const Parcel& parcel : parcels) {
    if (parcel.rank < 0 || parcel.rank >= ranks) {
      throw Fault(line,
                  fmt::format("exchange needs parcels for ranks 0 to {}, got one for {}", ranks - 1, parcel.rank));
    }
    moves.push_back(
        {parcel.rank, detail::Stretch::all_of(parcel.data), parcel.adds ? Move::Use::fold : Move::Use::put});
  }
  return moves;
}

std::vector<Move> blocks_of(const Buffer& buffer, std::span<const Index> rows, Index ranks, std::string_view role,
                            SourceLine line) {
  const auto refuse = [&](const std::string& why) {
    throw Fault(line, fmt::format("all_to_all_v's counts for its {} {}", role, why));
  };
  if (std::ssize(rows) != ranks) refuse(fmt::format("must be one for each of {} ranks, got {}", ranks, rows.size()));
  const View& view = buffer.view();
  const Index width = view.rank == 2 ? view.cols : 1;
  const Index held = view.rank == 2 ? view.rows : view.size();
  std::vector<Move> moves;
  Index first = 0;
  for (Index rank = 0; rank < ranks; first += rows[rank++]) {
    if (rows[rank] < 0) refuse(fmt::format("cannot be negative, got {} for rank {}", rows[rank], rank));
    if (rows[rank] > held - first) refuse(fmt::format("pass its {} rows at rank {}", held, rank));
    moves.push_back({rank, {buffer, first * width, rows[rank] * width}});
  }
  return moves;
}

}  // namespace

Task<> exchange(TLContext& tl, Group group, std::span<const Parcel> sends, std::span<const Parcel> receives,
                SourceLine line) {
  const auto list = [=](Moves& moves) {
    moves = {moves_of(sends, group.size(), line), moves_of(receives, group.size(), line)};
  };
  return exchange_parcels(tl, group, "exchange", list, line);
}

Task<> all_to_all_v(TLContext& tl, Group group, Buffer in, std::span<const Index> send_rows, Buffer out,
                    std::span<const Index> receive_rows, SourceLine line) {
  const auto list = [=](Moves& moves) {
    if (overlap(in.view(), out.view()))
      throw Fault(line, "all_to_all_v's input and output overlap; it cannot work in place");
    moves = {blocks_of(in, send_rows, group.size(), "input", line),
             blocks_of(out, receive_rows, group.size(), "output", line)};
  };
  return exchange_parcels(tl, group, "all_to_all_v", list, line);
}

Task<> direct_all_to_all(Call call) {
  const Index block = call.size() / call.group.size() * call.grain;
  const Index chunk = call.chunk() * call.grain;
  // An estimate's sample leaves out some whole chunks of every block.
  const Index together = std::max<Index>(64 / call.group.size(), 1);
  const Index rounds = block / chunk / together;
  const Index skipped = together * (rounds - call.rounds(rounds * together, together, call.chunk()).take_count());
  Moves moves;
  for (Index rank = 0; rank < call.group.size(); ++rank) {
    moves.outgoing.push_back({rank, {call.in, rank * block, block - skipped * chunk}});
    moves.incoming.push_back({rank, {call.out, rank * block, block - skipped * chunk}});
  }
  co_await exchange_in_steps(call, "all_to_all", std::move(moves));
}

}  // namespace kernbench::ccl
