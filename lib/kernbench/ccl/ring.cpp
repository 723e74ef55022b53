#include "kernbench/ccl/algorithm.hpp"

// A step of a piece waits for the step before it on the previous rank. So `window` pieces go round side by side, and
// a link carries one while another is in flight.

namespace kernbench::ccl {

Task<> ring_pass(Call call) {
  const Group group = call.group;
  const Index window = group.settings().window;
  const Index next = group.ring_rank(call.rank, 1);
  const Index previous = group.ring_rank(call.rank, -1);

  // A block gains each rank's part on its way to its owner, and then goes round once more, complete.
  const Index home = group.size() - 1;
  const Index first_step = call.operation == Operation::all_gather ? home : 0;
  const Index last_step = call.operation == Operation::reduce_scatter ? home : 2 * home;

  const Pieces pieces{call, group.size(), window};
  Pipe pipe{call, pieces.largest()};
  for (const Range round : blocks(pieces.count(), window)) {
    for (Index step = first_step; step <= last_step; ++step) {
      const Index owner = group.ring_rank(call.rank, home - step);
      for (Index piece = round.first; piece < round.end(); ++piece) {
        const Range range = pieces.at(owner, piece);
        if (range.count == 0) break;
        Task<Pipe::Chunk> arrival = step == first_step ? pipe.take(range) : pipe.receive(previous, range.count);
        const Pipe::Chunk chunk = co_await arrival;
        if (step > first_step && step <= home) {
          const Pipe::Chunk mine = co_await pipe.take(range);
          pipe.merge(chunk, mine);
        }
        if (step < last_step) pipe.send(chunk, next);
        if (step >= home) pipe.put(chunk, range.first);
      }
    }
  }
  co_await pipe.finish();
}

Task<> ring_all_to_all(Call call) {
  const Group group = call.group;
  const Index window = group.settings().window;
  const Index next = group.ring_rank(call.rank, 1);
  const Index previous = group.ring_rank(call.rank, -1);

  const Pieces pieces{call, group.size(), window};
  Pipe pipe{call, pieces.largest()};
  for (const Range round : blocks(pieces.count(), window)) {
    for (Index distance = 0; distance < group.size(); ++distance) {
      for (Index hop = 0; hop <= distance; ++hop) {
        for (Index piece = round.first; piece < round.end(); ++piece) {
          const Range range = pieces.at(group.ring_rank(call.rank, hop == 0 ? distance : -distance), piece);
          if (range.count == 0) break;
          Task<Pipe::Chunk> arrival = hop == 0 ? pipe.take(range) : pipe.receive(previous, range.count);
          const Pipe::Chunk chunk = co_await arrival;
          if (hop < distance) {
            pipe.send(chunk, next);
          } else {
            pipe.put(chunk, range.first);
          }
        }
      }
    }
  }
  co_await pipe.finish();
}

}  // namespace kernbench::ccl
