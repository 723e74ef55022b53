#include "kernbench/ccl/state.hpp"

#include <fmt/format.h>

#include "kernbench/ccl/collectives.hpp"
#include "kernbench/ccl/group_state.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench::ccl {
namespace {

using Commands = Rotation::Commands;

Task<> await_each(Commands commands) {
  for (const Pending<>& command : commands) co_await command;
}

Commands send_each(TLContext& tl, const Port& port, const Tiles& tiles, SourceLine line) {
  Commands sends;
  for (const Tile& tile : tiles) sends.push_back(tl.send(port, tile, line));
  return sends;
}

Commands receive_each(TLContext& tl, const Port& port, const Tiles& tiles, SourceLine line) {
  Commands receives;
  for (const Tile& tile : tiles) receives.push_back(tl.recv(port, tile, line));
  return receives;
}

/// A walk over a tree: up it, merging, if `up`; then down it if `down`.
struct TreeWalk {
  std::string_view operation;
  bool up = false;
  bool down = false;
  Merge<Tiles> merge{};
  TreeShape shape = TreeShape::chain;
  Index root = 0;
};

Task<> pass_state(TLContext& tl, Group group, const TreeStep& step, const Tiles& state, const Merge<Tiles>& merge,
                  SourceLine line) {
  for (const Index child : step.merged) {
    const auto scope = tl.scratch_scope(line);
    Tiles theirs;
    for (const Tile& tile : state) theirs.push_back(tl.empty(tile.shape(), tile.dtype(), line));
    co_await await_each(receive_each(tl, group.port(child), theirs, line));
    co_await merge(tl, state, theirs);
  }
  const Commands receives = step.source >= 0 ? receive_each(tl, group.port(step.source), state, line) : Commands{};
  std::vector<Pending<>> sends;
  for (Index i = 0; i < state.size(); ++i) {
    if (!receives.empty()) co_await receives[i];
    for (const Index target : step.targets) sends.push_back(tl.send(group.port(target), state[i], line));
  }
  for (const Pending<>& send : sends) co_await send;
}

detail::Signature signature_of(const TreeWalk& walk, const Tiles& state) {
  detail::Signature signature{walk.operation, walk.shape == TreeShape::chain ? "chain" : "tree"};
  if (walk.up != walk.down) signature.number = {"root", walk.root};
  for (const Tile& tile : state) signature.data.push_back({tile.shape(), tile.dtype()});
  return signature;
}

Task<> walk_tree(TLContext& tl, Group group, Tiles state, TreeWalk walk, SourceLine line) {
  const auto span = tl.span(walk.operation, line);
  const Index rank = detail::own_rank(tl, group, walk.operation, line);
  detail::require_root(group, walk.root, walk.operation, line);
  if (walk.up && !walk.merge) throw Fault(line, fmt::format("{} needs a merge", walk.operation));
  const detail::Visit visit{group, rank, signature_of(walk, state), line};
  const TreeNode& node = group.tree_node(rank, walk.shape, walk.root);
  const TreeStep up = TreeStep::up(node);
  if (walk.up) co_await pass_state(tl, group, up, state, walk.merge, line);
  if (!walk.down) co_return;
  if (detail::uses_multicast(group)) {
    const auto start = rank == walk.root ? send_each : receive_each;
    co_await await_each(start(tl, group.multicast(walk.root), state, line));
  } else {
    const TreeStep down = TreeStep::down(node);
    co_await pass_state(tl, group, down, state, walk.merge, line);
  }
}

Task<> merge_nothing(TLContext& /*tl*/, Tiles /*into*/, Tiles /*other*/) { co_return; }

}  // namespace

Task<> reduce_state(TLContext& tl, Group group, Tiles state, Merge<Tiles> merge, TreeShape shape, Index root,
                    SourceLine line) {
  return walk_tree(tl, group, state, {"reduce_state", true, false, merge, shape, root}, line);
}

Task<> broadcast_state(TLContext& tl, Group group, Tiles state, TreeShape shape, Index root, SourceLine line) {
  return walk_tree(tl, group, state, {"broadcast_state", false, true, {}, shape, root}, line);
}

Task<> all_reduce_state(TLContext& tl, Group group, Tiles state, Merge<Tiles> merge, TreeShape shape, SourceLine line) {
  return walk_tree(tl, group, state, {"all_reduce_state", true, true, merge, shape}, line);
}

Task<> barrier(TLContext& tl, Group group, SourceLine line) {
  const auto scope = tl.scratch_scope(line);
  const Tiles token{tl.empty({0}, DType::i8, line)};
  const TreeWalk walk{"barrier", true, true, merge_nothing, TreeShape::tree};
  co_await walk_tree(tl, group, token, walk, line);
}

Task<> Rotation::received() const { return await_each(receives); }

Task<> Rotation::sent() const { return await_each(sends); }

Task<> Rotation::done() const {
  return [](Rotation rotation) -> Task<> {
    co_await rotation.received();
    co_await rotation.sent();
  }(*this);
}

Rotation rotate(TLContext& tl, Group group, const Tiles& outgoing, const Tiles& incoming, Index step, SourceLine line) {
  const Index rank = detail::own_rank(tl, group, "rotate", line);
  const detail::Visit visit{group, rank, {"rotate", {}, {"step", step}}, line};
  if (step % group.size() != 0) {
    return {send_each(tl, group.port(group.ring_rank(rank, step)), outgoing, line),
            receive_each(tl, group.port(group.ring_rank(rank, -step)), incoming, line)};
  }
  const auto alike = [](const Tile& a, const Tile& b) { return a.shape() == b.shape() && a.dtype() == b.dtype(); };
  if (!std::equal(outgoing.begin(), outgoing.end(), incoming.begin(), incoming.end(), alike)) {
    throw Fault(line, "rotate from a rank to itself needs incoming tiles of the outgoing ones' shapes and types");
  }
  Commands copies;
  for (Index i = 0; i < outgoing.size(); ++i) copies.push_back(tl.copy_to(incoming[i], outgoing[i], line));
  return {copies, copies};
}

}  // namespace kernbench::ccl
