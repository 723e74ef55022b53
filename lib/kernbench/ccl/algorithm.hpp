#pragma once

#include <functional>
#include <string>

#include "kernbench/ccl/call.hpp"
#include "kernbench/ccl/pipe.hpp"

namespace kernbench::ccl {

namespace detail {
struct Trial;
}

/// One way to carry out collectives: a coroutine for each operation that it has.
struct Algorithm {
  using Body = std::function<Task<>(Call)>;

  std::string summary{};
  Body all_reduce{};
  Body reduce_scatter{};
  Body all_gather{};
  Body broadcast{};
  Body reduce{};
  Body all_to_all{};
  /// A stock algorithm's rough time, by which a call chooses its chunk. Without one, it takes the largest.
  double (*estimate)(const detail::Trial&) = nullptr;

  /// Empty if it lacks the operation.
  [[nodiscard]] const Body& body(Operation operation) const;
};

// What the stock algorithms are made of. Each reads `call.operation`, so use `Call::as` to make one a phase.

/// An all-reduce, reduce-scatter or all-gather, one way round the group's ring.
Task<> ring_pass(Call call);
/// Every block is handed on round the ring until it is home.
Task<> ring_all_to_all(Call call);

/// An all-reduce, reduce-scatter or all-gather, in which each block's owner deals with every other rank.
Task<> direct_exchange(Call call);
Task<> direct_all_to_all(Call call);

/// A broadcast or an all-gather of a whole Group, in which each chunk is sent once, to all the other ranks.
Task<> multicast_chunks(Call call);

/// Any operation, by exchanges among a few ranks at a time: in each cube, then each SIP, then between SIPs, and back.
Task<> multilevel(Call call);

/// A reduce up any tree, or a broadcast down it.
Task<> stream_along(Call call, TreeStep step);

}  // namespace kernbench::ccl
