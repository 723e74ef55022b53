#include "kernbench/ccl/pipe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernbench/ops/fault.hpp"

namespace kernbench::ccl {
namespace {

/// Pairs the elements of `whole` from `first` on, row after row, with those of the vector `data`, and calls
/// `visit(part of whole, part of data)`: once if `whole` is dense, and at most three times.
template <class Visit>
void for_each_part(View whole, Index first, const Tile& data, SourceLine line, Visit visit) {
  if (first < 0 || first + data.size() > whole.size()) {
    throw Fault(line, fmt::format("the algorithm asked for {} elements from position {} of a buffer of {}", data.size(),
                                  first, whole.size()));
  }
  if (whole.is_dense()) {
    whole.cols = whole.row_stride = whole.size();
    whole.rows = whole.col_stride = 1;
  }
  if (whole.rows == 1) {
    whole.rank = 1;
    return visit(whole.block({0, 1}, {first, data.size()}), data);
  }
  for (Index done = 0; done < data.size();) {
    const Index row = (first + done) / whole.cols;
    const Index col = (first + done) % whole.cols;
    const Index left = data.size() - done;
    const Index rows = col == 0 ? std::max<Index>(left / whole.cols, 1) : 1;
    const View part = whole.block({row, rows}, {col, std::min(whole.cols - col, left)});
    visit(part, data.rows(done, part.size(), line).reshape(part.shape(), line));
    done += part.size();
  }
}

Pending<Tile> issue_reduction(TLContext& tl, ReduceOp op, const Tile& into, const Tile& other, SourceLine line) {
  if (op == ReduceOp::sum) return tl.add(into, other, into, line);
  return op == ReduceOp::max ? tl.maximum(into, other, into, line) : tl.minimum(into, other, into, line);
}

}  // namespace

Pipe::Pipe(const Call& call, Index largest, Index window)
    : call_(call), tl_(*call.tl), scope_(tl_.scratch_scope(call.line)), largest_(largest), window_(window) {
  const Index own_block = call.size() / call.group.size() * call.rank;
  if (call.operation == Operation::all_gather) input_first_ = own_block;
  if (call.operation == Operation::reduce_scatter) output_first_ = own_block;
  // The only overlap that a collective accepts puts each position of the input at that of the output.
  in_place_ = call.in && call.in.view().space == call.out.view().space && overlap(call.in.view(), call.out.view());
}

Task<Pipe::Chunk> Pipe::receive(Index from, Index count) {
  if (from < 0) throw Fault(call_.line, fmt::format("the algorithm asked to receive from rank {}", from));
  return fetch(from, {0, count});
}

Task<Pipe::Chunk> Pipe::fetch(Index from, Range range) {
  if (fetched_ahead_ >= lookahead) co_await run_steps(lookahead - 1);

  Index index = 0;
  if (!idle_.empty()) {
    index = idle_.back();
    idle_.pop_back();
  } else if (draining_.size() > window_) {
    index = draining_.pop();
  } else {
    index = add_slot();
  }
  Slot& slot = slots_[index];
  for (const Pending<>& reader : slot.readers) co_await reader;
  slot.readers.clear();

  slot.data = slot.buffer.rows(0, range.count * call_.grain, call_.line);
  slot.origin = from == no_rank ? range.first : -1;
  if (from == no_rank) {
    issue_take(slot, range.first);
  } else {
    slot.writers.emplace_back(tl_.recv(call_.group.port(from), slot.data, call_.line));
  }
  steps_.push({Step::Kind::fetched, index});
  ++fetched_ahead_;
  co_return Chunk{*this, index};
}

Task<> Pipe::run_steps(Index ahead) {
  for (; !steps_.empty(); steps_.pop()) {
    const Step step = steps_.front();
    if (step.kind == Step::Kind::fetched) {
      if (fetched_ahead_ == ahead) break;
      --fetched_ahead_;
      continue;
    }
    Slot& slot = slots_[step.slot];
    for (const Pending<>& writer : slot.writers) co_await writer;
    slot.writers.clear();

    if (step.kind == Step::Kind::send) {
      slot.readers.push_back(tl_.send(call_.group.port(step.argument), slot.data, call_.line));
    } else if (step.kind == Step::Kind::put) {
      if (!in_place_ || slot.origin != step.argument) issue_put(slot, step.argument);
    } else if (step.kind == Step::Kind::merge) {
      Slot& other = slots_[step.argument];
      for (const Pending<>& writer : other.writers) co_await writer;
      other.writers.clear();
      for (const Pending<>& reader : slot.readers) co_await reader;
      for (const Pending<>& reader : other.readers) co_await reader;
      slot.origin = -1;
      if (call_.reduction.merge) {
        co_await run_own_merge(slot.data, other.data);
      } else {
        co_await issue_reduction(tl_, call_.reduction.op, slot.data, other.data, call_.line);
      }
    } else if (slot.readers.empty()) {
      idle_.push_back(step.slot);
    } else {
      draining_.push(step.slot);
    }
  }
}

Task<> Pipe::run_own_merge(Tile into, Tile other) {
  const auto scope = tl_.scratch_scope(call_.line);
  if (call_.in.view().rank == 2) {
    const Shape rows{into.size() / call_.grain, call_.grain};
    into = into.reshape(rows, call_.line);
    other = other.reshape(rows, call_.line);
  }
  co_await call_.reduction.merge(tl_, into, other);
}

Task<> Pipe::finish() {
  co_await run_steps(0);
  for (Slot& slot : slots_) {
    for (const Pending<>& writer : slot.writers) co_await writer;
    for (const Pending<>& reader : slot.readers) co_await reader;
  }
}

Index Pipe::add_slot() {
  const Index elements = largest_ * call_.grain;
  const Bytes bytes = elements * size_of(call_.dtype());
  if (bytes > tl_.scratch_available()) {
    const bool one_row = largest_ == 1 && call_.grain > 1;
    throw Fault(call_.line,
                fmt::format("{} needs up to {} buffers of {}, and scratch has room for {}; {}",
                            info_of(call_.operation).name, buffers_for(window_), format_bytes(bytes), slots_.size(),
                            one_row ? "a merge gets whole rows, so pass shorter rows or a vector"
                                    : "lower the Group's chunk_kib or window, or leave it more scratch"));
  }
  slots_.push_back({tl_.empty({elements}, call_.dtype(), call_.line)});
  return std::ssize(slots_) - 1;
}

void Pipe::issue_take(Slot& slot, Index first) {
  const Buffer& in = call_.in;
  for_each_part(in.view(), (first - input_first_) * call_.grain, slot.data, call_.line,
                [&](const View& part, const Tile& data) {
                  slot.writers.emplace_back(in.is_tile() ? tl_.copy_to(data, in.tile(part), call_.line)
                                                         : tl_.load(TensorRef{part}, data, call_.line));
                });
}

void Pipe::issue_put(Slot& slot, Index first) {
  const Buffer& out = call_.out;
  for_each_part(out.view(), (first - output_first_) * call_.grain, slot.data, call_.line,
                [&](const View& part, const Tile& data) {
                  slot.readers.push_back(out.is_tile() ? Pending<>{tl_.copy_to(out.tile(part), data, call_.line)}
                                                       : tl_.store(TensorRef{part}, data, call_.line));
                });
}

}  // namespace kernbench::ccl
