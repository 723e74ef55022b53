#pragma once

#include <memory>
#include <vector>

#include "kernbench/kernels/attention/block.hpp"
#include "kernbench/kernels/attention/plan.hpp"
#include "kernbench/runtime/tensor.hpp"

namespace kernbench::attention {

/// What one rank holds of one KV head of one sequence.
struct Job {
  QueryShare queries;
  TensorRef k;
  TensorRef v;
};

/// One PE's part in a launch.
struct Rank {
  std::shared_ptr<const Plan> plan;
  Seat seat{};
  TensorRef q{};
  TensorRef k{};
  TensorRef v{};
  TensorRef o{};
  TensorRef sinks{};
  /// Each is null where the scheme has none, or it would have one rank.
  ccl::Group ring{};
  Merging merging{};
  /// Where this rank sends to and receives from, round the ring.
  Port next{};
  Port previous{};
  /// The ring's seats, against its direction: this rank's own, the previous one's, and so on.
  std::vector<Seat> upstream{};

  [[nodiscard]] Layer layer() const { return plan->problem().layer(); }
  [[nodiscard]] const Tiling& tiling() const { return plan->tiling(); }

  [[nodiscard]] Index jobs() const { return seat.sequences.count * seat.kv_heads.count; }
  /// The marked loop over them.
  [[nodiscard]] Rounds<kernbench::detail::Counting> turns(TLContext& tl) const;
  [[nodiscard]] Job job(Index turn) const;
  /// The tiles of each block of a job, which are the same for all ranks.
  [[nodiscard]] Rounds<Blocks> blocks(TLContext& tl, const Job& job) const;
  /// Its own, or those of another rank of its group, which it neither loads nor stores.
  [[nodiscard]] Block block(const Job& job, Range tiles) const;
  [[nodiscard]] Block block_of(const Seat& other, const Job& job, Range tiles) const;
  /// Starts loading those keys of a tile that this rank holds.
  void load_keys(TLContext& tl, const Job& job, KvTile& kv) const;
};

/// One for each PE that works, with its ring and its merging wired.
std::vector<Rank> wire_ranks(Context& ctx, const std::shared_ptr<const Plan>& plan);

}  // namespace kernbench::attention
