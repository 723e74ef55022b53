#include "kernbench/kernels/reshard/reshard.hpp"

#include <fmt/format.h>

#include "kernbench/kernels/reshard/messages.hpp"
#include "kernbench/kernels/reshard/overlap.hpp"
#include "kernbench/runtime/requirements.hpp"

namespace kernbench {
namespace {

/// What a PE does, with its peers counted from itself.
Key work_of_pe(const ReshardPlan& plan, const TensorRef& from, const TensorRef& to, PeId pe) {
  Key key{from, to};
  if (plan.collective()) return key;
  for (const ReshardPlan::Peer& source : plan.peers(pe).sources) {
    key.add(source.part->pe - pe).add(source.round).add(source.part->term);
    for (const auto axis : {&Part::rows, &Part::cols}) {
      const std::vector<Overlap> shared = overlaps(source.part->*axis, to.part().*axis);
      for (const auto& [a, b, count] : shared) key.add(a.first).add(a.step).add(b.first).add(b.step).add(count);
      key.add(shared.size());
    }
  }
  return key;
}

/// `auto` takes a team to have its links to itself. Where several leave one cube for another SIP with much to carry,
/// what counts is to send the least over that link.
bool crowds_links_between_sips(const Topology& topology, const ReshardPlan& plan) {
  constexpr Index crowd_elements = 32768;
  const auto cube_of = [&](PeId pe) { return pe / topology.pes_per_cube(); };
  const auto sip_of = [&](PeId pe) { return topology.locate(pe).sip; };
  const PeId first = plan.teams().front().front();
  Index teams = 0;
  for (const std::vector<PeId>& team : plan.teams()) {
    const bool here = std::ranges::any_of(team, [&](PeId pe) { return cube_of(pe) == cube_of(first); });
    if (here && std::ranges::any_of(team, [&](PeId pe) { return sip_of(pe) != sip_of(first); })) ++teams;
  }
  const Sharding& whole = plan.collective() == ccl::Operation::reduce_scatter ? plan.from() : plan.to();
  return teams > 1 && teams * whole.part_of(first)->size() >= crowd_elements;
}

/// Rows that are left over after equal blocks are the last rank's.
Task<> run_collective(TLContext& tl, ccl::Group team, ccl::Operation operation, TensorRef from, TensorRef to) {
  const bool gathers = operation == ccl::Operation::all_gather;
  const TensorRef whole = gathers ? to : from;
  const Index left = ccl::info_of(operation).blocked ? whole.shape()[0] % team.size() : 0;
  if (left == 0) co_return co_await ccl::collective(tl, team, operation, from, to);

  const TensorRef own = gathers ? from : to;
  const Index each = whole.shape()[0] / team.size();
  const TensorRef blocks = whole.rows(0, each * team.size());
  const TensorRef rest = whole.rows(each * team.size(), left);
  const TensorRef own_rest = own.shape()[0] > each ? own.rows(each, left) : rest;
  if (gathers) {
    co_await ccl::all_gather(tl, team, own.rows(0, each), blocks);
    co_await ccl::broadcast(tl, team, own_rest, rest, team.size() - 1);
  } else {
    co_await ccl::reduce_scatter(tl, team, blocks, own.rows(0, each));
    co_await ccl::reduce(tl, team, rest, own_rest, {}, team.size() - 1);
  }
}

}  // namespace

Task<> reshard_kernel(TLContext& tl, const ReshardPlan& plan, const Teams& teams, TensorRef from, TensorRef to) {
  const ccl::Group team = teams.of(tl.pe());
  if (!plan.collective()) co_return co_await detail::exchange_messages(tl, plan, team, from, to);
  if (plan.by_columns()) std::tie(from, to) = std::pair{from.trans(), to.trans()};
  if (team) co_await run_collective(tl, team, *plan.collective(), from, to);
}

Teams reshard_teams(Context& ctx, const ReshardPlan& plan) {
  if (plan.collective() && crowds_links_between_sips(ctx.topology(), plan)) return {ctx, plan.teams(), {"multilevel"}};
  return {ctx, plan.teams()};
}

Result reshard(Context& ctx, const Tensor& from, const Tensor& to, const ReshardPlan& plan) {
  if (from.dtype() != to.dtype()) {
    throw InputError(fmt::format("reshard needs one type, got {} and {}; use rowwise::convert", name_of(from.dtype()),
                                 name_of(to.dtype())));
  }
  if (from.on(0).view().owner == to.on(0).view().owner && from.info().machine == to.info().machine) {
    throw InputError(fmt::format("reshard cannot write tensor '{}' while it reads it", to.name()));
  }
  require_sharding(from, plan.from(), "reshard's from");
  require_sharding(to, plan.to(), "reshard's to");
  const auto kernel = [plan, teams = reshard_teams(ctx, plan)](TLContext& tl, TensorRef source, TensorRef target) {
    return reshard_kernel(tl, plan, teams, source, target);
  };
  const auto key_of = [=](PeId pe) { return work_of_pe(plan, from.on(pe), to.on(pe), pe); };
  return ctx.launch_on(plan.pes(), "reshard", team_work(Key{}, plan.teams(), key_of), kernel, from, to);
}

Result reshard(Context& ctx, const Tensor& from, const Tensor& to) {
  return reshard(ctx, from, to, {from.sharding(), to.sharding()});
}

}  // namespace kernbench
