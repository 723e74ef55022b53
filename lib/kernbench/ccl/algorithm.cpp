#include "kernbench/ccl/algorithm.hpp"

#include <array>

namespace kernbench::ccl {
namespace {

/// The ring cut open at the root, so that data goes forwards either way.
TreeNode ring_node(const Call& call) {
  const Index to_parent = call.operation == Operation::reduce ? 1 : -1;
  TreeNode node;
  if (!call.is_root()) node.parent = call.group.ring_rank(call.rank, to_parent);
  if (const Index child = call.group.ring_rank(call.rank, -to_parent); child != call.root) node.children = {child};
  return node;
}

TreeNode star_node(const Call& call) {
  if (!call.is_root()) return {call.root, {}};
  TreeNode node;
  for (Index rank = 0; rank < call.group.size(); ++rank) {
    if (rank != call.root) node.children.push_back(rank);
  }
  return node;
}

TreeNode binomial_node(const Call& call) { return call.group.tree_node(call.rank, TreeShape::tree, call.root); }

TreeNode chain_node(const Call& call) { return call.group.tree_node(call.rank, TreeShape::chain, call.root); }

/// A reduce or a broadcast along the tree in which `NodeOf` places each rank.
template <TreeNode (*NodeOf)(const Call&)>
Task<> along(Call call) {
  return call.operation == Operation::reduce ? reduce_along(call, NodeOf(call)) : broadcast_along(call, NodeOf(call));
}

Task<> tree_all_reduce(Call call) {
  co_await along<binomial_node>(call.as(Operation::reduce, call.in, call.out));
  co_await along<binomial_node>(call.as(Operation::broadcast, call.out, call.out));
}

Task<> hierarchical_all_reduce(Call call) {
  const Call sip = call.within(Level::sip);
  const Call leaders = call.across(Level::sip);
  const bool alone = sip.group.size() == 1;
  if (!alone) co_await along<chain_node>(sip.as(Operation::reduce, call.in, call.out));
  if (alone || (sip.is_root() && leaders.group.size() > 1)) {
    const Call between = leaders.as(Operation::all_reduce, alone ? call.in : call.out, call.out);
    co_await ring_pass(between);
  }
  if (!alone) co_await along<chain_node>(sip.as(Operation::broadcast, call.out, call.out));
}

AlgorithmRegistry make_stock_algorithms() {
  AlgorithmRegistry algorithms{"algorithm"};
  algorithms.add("ring", {.summary = "One way round a ring of mesh neighbours",
                          .all_reduce = ring_pass,
                          .reduce_scatter = ring_pass,
                          .all_gather = ring_pass,
                          .broadcast = along<ring_node>,
                          .reduce = along<ring_node>,
                          .all_to_all = ring_all_to_all});
  algorithms.add("tree", {.summary = "Up and down a binomial tree",
                          .all_reduce = tree_all_reduce,
                          .broadcast = along<binomial_node>,
                          .reduce = along<binomial_node>});
  algorithms.add("direct", {.summary = "Every rank sends straight to every other",
                            .all_reduce = direct_exchange,
                            .reduce_scatter = direct_exchange,
                            .all_gather = direct_exchange,
                            .broadcast = along<star_node>,
                            .reduce = along<star_node>,
                            .all_to_all = direct_all_to_all});
  algorithms.add("hierarchical",
                 {.summary = "Reduce inside each cube and SIP, all-reduce between SIPs, broadcast back",
                  .all_reduce = hierarchical_all_reduce,
                  .broadcast = along<chain_node>,
                  .reduce = along<chain_node>},
                 {"lrab_hierarchical_allreduce"});
  return algorithms;
}

}  // namespace

const Algorithm::Body& Algorithm::body(Operation operation) const {
  const std::array bodies{&all_reduce, &reduce_scatter, &all_gather, &broadcast, &reduce, &all_to_all};
  return *bodies[static_cast<std::size_t>(operation)];
}

const AlgorithmRegistry& stock_algorithms() {
  static const AlgorithmRegistry algorithms = make_stock_algorithms();
  return algorithms;
}

}  // namespace kernbench::ccl
