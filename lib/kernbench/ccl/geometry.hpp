#pragma once
// Internal: not installed.

#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "kernbench/ccl/choices.hpp"
#include "kernbench/ccl/ladder.hpp"
#include "kernbench/ccl/traffic.hpp"

namespace kernbench::ccl::detail {

/// The trees that the stock algorithms stream along.
enum class Tree : std::uint8_t {
  chain,
  binomial,
  star,
  /// The ring, cut open so that it leads from the root or to it.
  ring_from,
  ring_to,
};

/// What follows from a list of PEs alone. Each part is made when it is first asked for, once for all ranks and for all
/// Groups of those PEs.
class Geometry {
 public:
  /// Messages along some routes at once.
  struct Routes {
    Traffic together;
    /// One for each rank.
    std::vector<Route> alone;
  };

  /// Throws InputError for no PEs, or an unknown or repeated one. `topology` must outlive it.
  Geometry(const Topology& topology, std::vector<PeId> pes);

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const std::vector<PeId>& pes() const { return pes_; }
  [[nodiscard]] Index size() const { return std::ssize(pes_); }
  /// Negative for a stranger.
  [[nodiscard]] Index find_rank(PeId pe) const;

  Index ring_rank(Index rank, Index steps);
  const std::vector<TreeNode>& tree(Tree shape, Index root);
  const Ladder& ladder(Ladder::Rungs rungs, bool by_rank);
  /// The ranks that share `rank`'s cube or SIP, and those that have its place in theirs.
  Geometry& within(Level level, Index rank) { return *split(level).within[rank]; }
  Geometry& across(Level level, Index rank) { return *split(level).across[rank]; }

  /// From each rank to the next. With no root, the ring is not cut open.
  const Routes& ring_routes() { return tree_routes(Tree::ring_to, -1, true); }
  /// From each rank to its parent if `up`, and otherwise back.
  const Routes& tree_routes(Tree shape, Index root, bool up);
  /// Of a multicast from `root`, or if that is negative of one from every rank, for each byte that a rank sends.
  const Traffic& multicast_traffic(Index root);
  /// Of a scatter up a rung of one of its ladders, for each byte of the piece. If `stacked`, of an all-to-all.
  /// Unless `root` is negative, only its team sends.
  const Traffic& traffic(const Ladder& ladder, Index rung, bool stacked, Index root);

  Choices& choices() { return choices_; }

 private:
  struct Subsets {
    std::vector<Geometry*> within;
    std::vector<Geometry*> across;
  };

  std::vector<TreeNode> grow(Tree shape, Index root);
  const Subsets& split(Level level);
  /// Each rank's subset, of the ranks that have its key.
  std::vector<Geometry*> partition(const std::vector<Index>& keys);

  const Topology& topology_;
  std::vector<PeId> pes_;
  std::unordered_map<PeId, Index> rank_of_pe_;
  std::vector<Index> ring_;
  std::vector<Index> place_in_ring_;
  std::map<std::pair<Tree, Index>, std::vector<TreeNode>> trees_;
  std::map<std::pair<Ladder::Rungs, bool>, Ladder> ladders_;
  std::map<Level, Subsets> splits_;
  std::vector<std::unique_ptr<Geometry>> subsets_;
  std::map<std::tuple<Tree, Index, bool>, Routes> tree_routes_;
  std::map<std::tuple<const Ladder*, Index, bool, Index>, Traffic> rung_traffic_;
  std::map<Index, Traffic> multicast_traffic_;
  Choices choices_;
};

}  // namespace kernbench::ccl::detail
