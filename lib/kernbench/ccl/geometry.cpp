#include "kernbench/ccl/geometry.hpp"

#include <algorithm>

namespace kernbench::ccl::detail {

Geometry::Geometry(const Topology& topology, std::vector<PeId> pes) : topology_(topology), pes_(std::move(pes)) {
  require_distinct_pes(topology, pes_);
  for (Index rank = 0; rank < size(); ++rank) rank_of_pe_[pes_[rank]] = rank;
}

Index Geometry::find_rank(PeId pe) const {
  const auto found = rank_of_pe_.find(pe);
  return found == rank_of_pe_.end() ? -1 : found->second;
}

Index Geometry::ring_rank(Index rank, Index steps) {
  if (ring_.empty()) {
    ring_ = ring_order(topology_, pes_);
    place_in_ring_.resize(size());
    for (Index place = 0; place < size(); ++place) place_in_ring_[ring_[place]] = place;
  }
  const Index place = (place_in_ring_[rank] + steps) % size();
  return ring_[place < 0 ? place + size() : place];
}

const std::vector<TreeNode>& Geometry::tree(Tree shape, Index root) {
  std::vector<TreeNode>& nodes = trees_[{shape, root}];
  if (nodes.empty()) nodes = grow(shape, root);
  return nodes;
}

std::vector<TreeNode> Geometry::grow(Tree shape, Index root) {
  if (shape == Tree::chain || shape == Tree::binomial)
    return make_tree(topology_, pes_, shape == Tree::chain ? TreeShape::chain : TreeShape::tree, root);
  std::vector<TreeNode> nodes(pes_.size());
  for (Index rank = 0; rank < size(); ++rank) {
    if (rank == root) continue;
    nodes[rank].parent = shape == Tree::star ? root : ring_rank(rank, shape == Tree::ring_to ? 1 : -1);
    nodes[nodes[rank].parent].children.push_back(rank);
  }
  return nodes;
}

const Ladder& Geometry::ladder(Ladder::Rungs rungs, bool by_rank) {
  return ladders_.try_emplace({rungs, by_rank}, topology_, pes_, rungs, by_rank).first->second;
}

const Geometry::Subsets& Geometry::split(Level level) {
  Subsets& subsets = splits_[level];
  if (!subsets.within.empty()) return subsets;
  const Index pes_per_unit = topology_.pes_per_cube() * (level == Level::sip ? topology_.cubes_per_sip() : 1);
  std::vector<Index> units;
  std::vector<Index> places;
  std::map<Index, Index> seen;
  for (const PeId pe : pes_) {
    units.push_back(pe / pes_per_unit);
    places.push_back(seen[units.back()]++);
  }
  subsets = {partition(units), partition(places)};
  return subsets;
}

std::vector<Geometry*> Geometry::partition(const std::vector<Index>& keys) {
  std::map<Index, std::vector<PeId>> members;
  for (std::size_t rank = 0; rank < keys.size(); ++rank) members[keys[rank]].push_back(pes_[rank]);
  std::vector<Geometry*> of_rank(keys.size());
  for (const auto& [key, pes] : members) {
    subsets_.push_back(std::make_unique<Geometry>(topology_, pes));
    for (const PeId pe : pes) of_rank[find_rank(pe)] = subsets_.back().get();
  }
  return of_rank;
}

const Geometry::Routes& Geometry::tree_routes(Tree shape, Index root, bool up) {
  Routes& routes = tree_routes_[{shape, root, up}];
  if (!routes.alone.empty()) return routes;
  Tally tally{topology_};
  const std::vector<TreeNode>& nodes = tree(shape, root);
  for (Index rank = 0; rank < size(); ++rank) {
    const PeId parent = pes_[rank == root ? root : nodes[rank].parent];
    routes.alone.push_back(up ? tally.add(pes_[rank], parent, 1) : tally.add(parent, pes_[rank], 1));
  }
  routes.together = tally.total();
  return routes;
}

const Traffic& Geometry::multicast_traffic(Index root) {
  const auto [entry, fresh] = multicast_traffic_.try_emplace(root);
  if (!fresh) return entry->second;
  // Some senders, evenly spread, stand for them all.
  const Index senders = root < 0 ? size() : 1;
  const Index sampled = std::min<Index>(senders, 32);
  Tally tally{topology_};
  for (Index i = 0; i < sampled; ++i) {
    const Index rank = root < 0 ? i * senders / sampled : root;
    tally.add_multicast(pes_[rank], pes_, static_cast<double>(senders) / static_cast<double>(sampled));
  }
  return entry->second = tally.total();
}

const Traffic& Geometry::traffic(const Ladder& ladder, Index rung, bool stacked, Index root) {
  const auto [entry, fresh] = rung_traffic_.try_emplace({&ladder, rung, stacked, root});
  if (!fresh) return entry->second;
  // The first steps of an exchange are a fair sample of them all.
  constexpr Index most_steps = 33;
  Tally tally{topology_};
  for (Index rank = 0; rank < size(); ++rank) {
    if (root >= 0 && ladder.team(rung, rank) != ladder.team(rung, root)) continue;
    const std::vector<Ladder::Overlap> peers = ladder.above(rung, rank);
    const Index sampled = std::min(std::ssize(peers), most_steps);
    const double weight =
        sampled < 2 ? 1 : static_cast<double>(std::ssize(peers) - 1) / static_cast<double>(sampled - 1);
    for (Index step = 0; step < sampled; ++step) {
      const Index cells = peers[step].cells.count * (stacked ? ladder.team(rung, rank).count : 1);
      tally.add(pes_[rank], pes_[peers[step].peer], weight * static_cast<double>(cells) / static_cast<double>(size()));
    }
  }
  return entry->second = tally.total();
}

}  // namespace kernbench::ccl::detail
