#pragma once

#include <cstdint>
#include <vector>

#include "kernbench/config/topology.hpp"

namespace kernbench::ccl {

/// The first `pes` PEs of the first `cubes` cubes of the first `sips` SIPs, in rising order.
/// Throws InputError if the machine has fewer.
std::vector<PeId> first_pes(const Topology& topology, Index sips, Index cubes, Index pes);

/// The first `count` PEs of a cube. Cubes are numbered through the whole machine, SIP after SIP.
std::vector<PeId> cube_pes(const Topology& topology, Index cube, Index count);

/// PE `lane` of each of `count` consecutive cubes, which may span SIPs.
std::vector<PeId> lane_pes(const Topology& topology, Index first_cube, Index count, Index lane);

/// Throws InputError if `pes` is empty, or has a PE twice or one that the machine lacks.
void require_distinct_pes(const Topology& topology, std::vector<PeId> pes);

/// An order in which to go round distinct `pes`, as positions in that list, starting with 0. Each step goes to a mesh
/// neighbour wherever the shape allows, and each SIP and rack is entered once.
std::vector<Index> ring_order(const Topology& topology, const std::vector<PeId>& pes);

enum class TreeShape : std::uint8_t {
  /// West along each row, then north up the first column: inside each cube, then over cubes, then over SIPs and racks.
  /// Another root than the north-western one reverses the path between them.
  chain,
  /// Binomial, by rank: about log2(n) levels, wherever the ranks are.
  tree,
};

/// One rank's place in a tree.
struct TreeNode {
  /// Negative at the root.
  Index parent = -1;
  /// Shallowest subtree first, which is the order in which their results arrive.
  std::vector<Index> children;
};

/// One rank's part in a walk up or down a tree, whatever travels. It starts from what `source` sends, or if that is
/// negative from its own data, merges in what each of `merged` sends, and sends the result to each of `targets`.
struct TreeStep {
  Index source;
  std::vector<Index> merged;
  std::vector<Index> targets;

  static TreeStep up(const TreeNode& node) {
    return {-1, node.children, std::vector(node.parent < 0 ? 0 : 1, node.parent)};
  }
  /// The deepest subtree has the furthest to go, so it comes first.
  static TreeStep down(const TreeNode& node) {
    return {node.parent, {}, {node.children.rbegin(), node.children.rend()}};
  }
};

/// One node for each of `pes`. Parents, children and `root` are positions in that list.
std::vector<TreeNode> make_tree(const Topology& topology, const std::vector<PeId>& pes, TreeShape shape, Index root);

}  // namespace kernbench::ccl
