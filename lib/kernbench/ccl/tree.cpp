#include "kernbench/ccl/algorithm.hpp"

namespace kernbench::ccl {

Task<> stream_along(Call call, TreeStep step) {
  const Pieces pieces{call, 1};
  Pipe pipe{call, pieces.largest()};
  for (const Range some : streamed_rounds(call, pieces)) {
    for (Index piece = some.first; piece < some.end(); ++piece) {
      const Range range = pieces.at(0, piece);
      Task<Pipe::Chunk> arrival = step.source < 0 ? pipe.take(range) : pipe.receive(step.source, range.count);
      const Pipe::Chunk chunk = co_await arrival;
      for (const Index child : step.merged) {
        const Pipe::Chunk theirs = co_await pipe.receive(child, range.count);
        pipe.merge(chunk, theirs);
      }
      for (const Index target : step.targets) pipe.send(chunk, target);
      if (call.operation == Operation::broadcast || step.targets.empty()) pipe.put(chunk, range.first);
    }
  }
  co_await pipe.finish();
}

}  // namespace kernbench::ccl
