#include <algorithm>

#include "kernbench/ccl/algorithm.hpp"

// Rank r sends to r + 1, r + 2, ... and hears from r - 1, r - 2, ..., so that no rank is everyone's target at once.

namespace kernbench::ccl {
namespace {

Index rank_after(const Call& call, Index shift) { return (call.rank + shift + call.group.size()) % call.group.size(); }

/// How many peers a rank sends to before it listens: as many pieces as fit the bytes of `window` chunks.
Index wave_size(const Call& call, const Pieces& pieces) {
  constexpr Bytes least_buffer = 256;
  const Settings& settings = call.group.settings();
  const Bytes piece = round_up(pieces.largest() * call.grain * size_of(call.dtype()), least_buffer);
  return std::max(settings.window, std::min(call.group.size() - 1, settings.window * settings.chunk_kib * kib / piece));
}

/// Sends each rank of a wave its own block's piece.
Task<> send_wave(const Call& call, Pipe& pipe, const Pieces& pieces, Index piece, Range wave) {
  for (Index shift = wave.first + 1; shift <= wave.end(); ++shift) {
    const Index to = rank_after(call, shift);
    const Range range = pieces.at(to, piece);
    if (range.count == 0) continue;
    const Pipe::Chunk chunk = co_await pipe.take(range);
    pipe.send(chunk, to);
  }
}

/// Puts what each rank of a wave sends into that rank's block.
Task<> put_wave(const Call& call, Pipe& pipe, const Pieces& pieces, Index piece, Range wave) {
  for (Index shift = wave.first + 1; shift <= wave.end(); ++shift) {
    const Index from = rank_after(call, -shift);
    const Range range = pieces.at(from, piece);
    if (range.count == 0) continue;
    const Pipe::Chunk chunk = co_await pipe.receive(from, range.count);
    pipe.put(chunk, range.first);
  }
}

}  // namespace

Task<> direct_exchange(Call call) {
  const Index peers = call.group.size() - 1;
  const Pieces pieces{call, call.group.size()};
  const Index wave_length = wave_size(call, pieces);
  const Blocks reducing = blocks(call.operation == Operation::all_gather ? 0 : peers, wave_length);
  const Range gathering{0, call.operation == Operation::reduce_scatter ? 0 : peers};

  Pipe pipe{call, pieces.largest(), wave_length};
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    const Range own = pieces.at(call.rank, piece);
    const Pipe::Chunk result = co_await pipe.take(own);
    for (const Range wave : reducing) {
      co_await send_wave(call, pipe, pieces, piece, wave);
      for (Index shift = wave.first + 1; own.count > 0 && shift <= wave.end(); ++shift) {
        const Pipe::Chunk theirs = co_await pipe.receive(rank_after(call, -shift), own.count);
        pipe.merge(result, theirs);
      }
    }
    for (Index shift = 1; own.count > 0 && shift <= gathering.count; ++shift)
      pipe.send(result, rank_after(call, shift));
    pipe.put(result, own.first);
    // `result` is still held, so nothing waits for its sends before this rank has asked for the others'.
    co_await put_wave(call, pipe, pieces, piece, gathering);
  }
  co_await pipe.finish();
}

Task<> direct_all_to_all(Call call) {
  const Pieces pieces{call, call.group.size()};
  const Index wave_length = wave_size(call, pieces);
  const Blocks waves = blocks(call.group.size() - 1, wave_length);

  Pipe pipe{call, pieces.largest(), wave_length};
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    for (const Range wave : waves) {
      co_await send_wave(call, pipe, pieces, piece, wave);
      co_await put_wave(call, pipe, pieces, piece, wave);
    }
    const Range own = pieces.at(call.rank, piece);
    const Pipe::Chunk chunk = co_await pipe.take(own);
    pipe.put(chunk, own.first);
  }
  co_await pipe.finish();
}

}  // namespace kernbench::ccl
