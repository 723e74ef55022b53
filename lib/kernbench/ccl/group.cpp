#include "kernbench/ccl/group.hpp"

#include <fmt/format.h>

#include "kernbench/ccl/group_state.hpp"

namespace kernbench::ccl {
namespace {

[[noreturn, gnu::cold, gnu::noinline]] void refuse_rank(Index rank, Index size) {
  throw InputError(fmt::format("there is no rank {}; this group has ranks 0 to {}", rank, size - 1));
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_use(bool blank) {
  throw InputError(blank ? "this Group is default-constructed; make one from a Context and PEs"
                         : "this Group's Context is gone");
}

Index checked_rank(const Group& group, Index rank) {
  if (rank < 0 || rank >= group.size()) refuse_rank(rank, group.size());
  return rank;
}

}  // namespace

Group::Group(Context& ctx, std::vector<PeId> pes, const Settings& settings, const AlgorithmRegistry& algorithms) {
  auto setup = std::make_unique<detail::GroupSetup>(ctx, std::move(pes), settings, algorithms);
  hold(&setup->whole());
  static_cast<void>(setup.release());  // Its handles own it now.
}

Group::Group(detail::GroupState& state) { hold(&state); }

Group::Group(const Group& other) { hold(other.state_); }

Group& Group::operator=(const Group& other) {
  if (this == &other) return *this;
  const Group kept{other};
  let_go();
  hold(kept.state_);
  return *this;
}

Group::~Group() { let_go(); }

void Group::hold(detail::GroupState* state) {
  state_ = state;
  if (state == nullptr) return;
  ++state->setup().handles;
  counted_ = this;
}

void Group::let_go() {
  if (counted_ != this) return;
  counted_ = nullptr;
  detail::GroupSetup* setup = &state_->setup();
  if (--setup->handles == 0) delete setup;
}

bool Group::alive() const { return state_ != nullptr && state_->setup().context() != nullptr; }

Index Group::size() const { return std::ssize(pes()); }

const std::vector<PeId>& Group::pes() const { return state().geometry().pes(); }

PeId Group::pe(Index rank) const { return pes()[checked_rank(*this, rank)]; }

bool Group::contains(PeId pe) const { return state().geometry().find_rank(pe) >= 0; }

Index Group::rank_of(PeId pe) const {
  const Index rank = state().geometry().find_rank(pe);
  if (rank < 0) throw InputError(fmt::format("PE {} is not in this group", pe));
  return rank;
}

Index Group::ring_rank(Index rank, Index steps) const {
  return state().geometry().ring_rank(checked_rank(*this, rank), steps);
}

const TreeNode& Group::tree_node(Index rank, TreeShape shape, Index root) const {
  const detail::Tree tree = shape == TreeShape::chain ? detail::Tree::chain : detail::Tree::binomial;
  return state().geometry().tree(tree, root)[checked_rank(*this, rank)];
}

Port Group::port(Index rank, Index lane) const { return {state().setup().channel(lane), pe(rank)}; }

Port Group::multicast(Index rank, Index lane) const {
  detail::GroupSetup& setup = state().setup();
  if (size() != setup.whole().geometry().size())
    throw InputError("a multicast reaches a whole Group, not a part of one");
  return Port::multicast(setup.channel(lane), pe(rank));
}

const Settings& Group::settings() const { return state().setup().settings(); }

Bytes Group::scratch_needed() const { return Pipe::buffers_for(settings().window) * state().setup().largest_chunk(); }

detail::GroupState& Group::state() const {
  if (!alive()) refuse_use(state_ == nullptr);
  return *state_;
}

}  // namespace kernbench::ccl
