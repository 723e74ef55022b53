#include "kernbench/ccl/pipe.hpp"

#include <fmt/format.h>

#include "kernbench/ops/fault.hpp"

namespace kernbench::ccl {
namespace {

detail::Stretch checked_stretch(const Buffer& buffer, Index first, Index count, SourceLine line) {
  if (const Index size = buffer.view().size(); first < 0 || first + count > size) {
    throw Fault(line, fmt::format("the algorithm asked for {} elements from position {} of a buffer of {}", count,
                                  first, size));
  }
  return {buffer, first, count};
}

}  // namespace

// A rank runs ahead of the next by its buffers and the link's slots. Among few ranks, the rate also swings slowly.
Rounds<Blocks> streamed_rounds(const Call& call, const Pieces& pieces) {
  const Index ahead =
      Pipe::buffers_for(call.group.settings().window) + std::min<Index>(call.tl->topology().pe.ipcq.slots, 16);
  return call.rounds(pieces.count(), std::max(ahead, 512 / call.group.size()), pieces.largest());
}

Pipe::Pipe(const Call& call, Index largest)
    : call_(call),
      scope_(call.tl->scratch_scope(call.line)),
      largest_(largest),
      window_(call.group.settings().window),
      turn_(call.tl->simulation(), 1),
      steps_(*call.tl) {
  const Index own_block = call.size() / call.group.size() * call.rank;
  if (call.operation == Operation::all_gather) input_first_ = own_block;
  if (call.operation == Operation::reduce_scatter) output_first_ = own_block;
  // The only overlap that a collective accepts puts each position of the input at that of the output.
  in_place_ = overlap(call.in.view(), call.out.view());
}

Task<Pipe::Chunk> Pipe::receive(Index from, Index count) {
  if (from < 0) throw Fault(call_.line, fmt::format("the algorithm asked to receive from rank {}", from));
  return fetch(from, {0, count});
}

Task<Pipe::Chunk> Pipe::fetch(Index from, Range range, bool multicast) {
  Slot* slot = next_slot();
  for (; slot == nullptr; slot = next_slot()) co_await steps_.next_end();
  while (slot->users.any()) co_await slot->users.next();
  start_filling(*slot, from, range, multicast);
  co_return Chunk{*slot};
}

detail::Branch Pipe::merging(Chunk into, Chunk other) {
  co_await turn_.acquire();
  while (into->users.any()) co_await into->users.next();
  while (other->users.any()) co_await other->users.next();
  into->origin = -1;
  in_own_merge_ = static_cast<bool>(call_.reduction.merge);
  co_await detail::fold(call_, into->data, other->data);
  in_own_merge_ = false;
  turn_.release();
}

detail::Branch Pipe::sending(Chunk chunk, Index to) {
  co_await turn_.acquire();
  while (chunk->filling()) co_await chunk->users.next();
  chunk->read = true;
  chunk->users.add(call_.tl->send(to == every_rank ? call_.group.multicast(call_.rank, call_.lane) : call_.port(to),
                                  chunk->data, call_.line));
  turn_.release();
}

detail::Branch Pipe::putting(Chunk chunk, Index first) {
  co_await turn_.acquire();
  while (chunk->filling()) co_await chunk->users.next();
  if (!in_place_ || chunk->origin != first) start_putting(*chunk.slot_, first);
  turn_.release();
}

Task<> Pipe::finish() {
  co_await steps_.join();
  for (Slot& slot : slots_) {
    while (slot.users.any()) co_await slot.users.next();
  }
}

Pipe::Slot* Pipe::next_slot() {
  if (!idle_.empty()) return &idle_.pop_front();
  if (draining_count_ > window_) {
    --draining_count_;
    return &draining_.pop_front();
  }
  const Index elements = largest_ * call_.grain;
  const Index held = std::ssize(slots_);
  const bool may_grow = held < buffers_for(window_) && !in_own_merge_ &&
                        elements * size_of(call_.dtype()) <= call_.tl->scratch_available();
  if (!may_grow && steps_.running()) return nullptr;
  const std::string_view name = info_of(call_.operation).name;
  return &slots_.emplace_back(*this, detail::new_buffer(call_, name, elements, held, buffers_for(window_)));
}

void Pipe::release(Slot& slot) {
  if (!slot.read) return idle_.push_front(slot);
  draining_.push_back(slot);
  ++draining_count_;
}

void Pipe::start_filling(Slot& slot, Index from, Range range, bool multicast) {
  const Index elements = range.count * call_.grain;
  if (!slot.data || elements != slot.data.size()) slot.data = slot.buffer.rows(0, elements, call_.line);
  slot.read = false;
  slot.origin = from == no_rank ? range.first : -1;
  if (from != no_rank) {
    const Port port = multicast ? call_.group.multicast(from, call_.lane) : call_.port(from);
    return slot.users.add(call_.tl->recv(port, slot.data, call_.line));
  }
  const Index first = (range.first - input_first_) * call_.grain;
  detail::start_reading(call_, checked_stretch(call_.in, first, elements, call_.line), slot.data, slot.users);
}

void Pipe::start_putting(Slot& slot, Index first) {
  slot.read = true;
  const Index place = (first - output_first_) * call_.grain;
  detail::start_writing(call_, slot.data, checked_stretch(call_.out, place, slot.data.size(), call_.line), slot.users);
}

}  // namespace kernbench::ccl
