#include "kernbench/ccl/algorithm.hpp"

#include <array>

#include "kernbench/ccl/estimates.hpp"
#include "kernbench/ccl/group_state.hpp"

namespace kernbench::ccl {
namespace {

using detail::Tree;

/// A reduce or a broadcast.
template <Tree Shape>
Task<> along(Call call) {
  const TreeNode& node = call.group.state().geometry().tree(Shape, call.root)[call.rank];
  return stream_along(call, call.operation == Operation::reduce ? TreeStep::up(node) : TreeStep::down(node));
}

Task<> tree_all_reduce(Call call) {
  co_await along<Tree::binomial>(call.as(Operation::reduce, call.in, call.out));
  co_await along<Tree::binomial>(call.as(Operation::broadcast, call.out, call.out));
}

Task<> hierarchical_all_reduce(Call call) {
  const Call sip = call.within(Level::sip);
  const Call leaders = call.across(Level::sip);
  const bool alone = sip.group.size() == 1;
  if (!alone) co_await along<Tree::chain>(sip.as(Operation::reduce, call.in, call.out));
  if (alone || (sip.is_root() && leaders.group.size() > 1)) {
    const Call between = leaders.as(Operation::all_reduce, alone ? call.in : call.out, call.out);
    co_await ring_pass(between);
  }
  if (!alone) co_await along<Tree::chain>(sip.as(Operation::broadcast, call.out, call.out));
}

/// A broadcast or an all-gather.
Task<> direct_copies(Call call) {
  if (detail::uses_multicast(call.group)) return multicast_chunks(call);
  return call.operation == Operation::broadcast ? along<Tree::star>(call) : direct_exchange(call);
}

Task<> automatic(Call call) {
  const detail::Trial trial = detail::trial_of(call);
  return trial.geometry->choices().algorithm(trial).value.body(call.operation)(call);
}

Algorithm for_every_operation(std::string summary, const Algorithm::Body& body,
                              double (*estimate)(const detail::Trial&)) {
  return {std::move(summary), body, body, body, body, body, body, estimate};
}

AlgorithmRegistry make_stock_algorithms() {
  AlgorithmRegistry algorithms{"algorithm"};
  algorithms.add("ring", {.summary = "One way round a ring of mesh neighbours",
                          .all_reduce = ring_pass,
                          .reduce_scatter = ring_pass,
                          .all_gather = ring_pass,
                          .broadcast = along<Tree::ring_from>,
                          .reduce = along<Tree::ring_to>,
                          .all_to_all = ring_all_to_all,
                          .estimate = detail::estimate_ring});
  algorithms.add("tree", {.summary = "Up and down a binomial tree",
                          .all_reduce = tree_all_reduce,
                          .broadcast = along<Tree::binomial>,
                          .reduce = along<Tree::binomial>,
                          .estimate = detail::estimate_binomial});
  algorithms.add("direct", {.summary = "Every rank sends straight to every other",
                            .all_reduce = direct_exchange,
                            .reduce_scatter = direct_exchange,
                            .all_gather = direct_copies,
                            .broadcast = direct_copies,
                            .reduce = along<Tree::star>,
                            .all_to_all = direct_all_to_all,
                            .estimate = detail::estimate_direct});
  algorithms.add("hierarchical",
                 {.summary = "Reduce inside each cube and SIP, all-reduce between SIPs, broadcast back",
                  .all_reduce = hierarchical_all_reduce,
                  .broadcast = along<Tree::chain>,
                  .reduce = along<Tree::chain>,
                  .estimate = detail::estimate_hierarchical},
                 {"lrab_hierarchical_allreduce"});
  algorithms.add("multilevel", for_every_operation("Scatter through cube, SIP and system, and gather back", multilevel,
                                                   detail::estimate_multilevel));
  algorithms.add("auto", for_every_operation("Whichever of these suits the machine, the group and the size", automatic,
                                             detail::estimate_best));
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
