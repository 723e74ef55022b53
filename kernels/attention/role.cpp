#include "kernbench/kernels/attention/role.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "kernbench/runtime/context.hpp"

namespace kernbench::attention {
namespace {

Blocks blocks_of_a_turn(const Plan& plan) { return blocks(plan.queries().rounds(), plan.tiling().block_tiles); }

/// Gives a Group to each set of ranks that differ only at the levels that `joins` picks.
void form_groups(Context& ctx, std::vector<Role>& roles, const Scheme& scheme, bool (*joins)(Sharing),
                 ccl::Group Role::*group) {
  std::map<std::tuple<Index, Index, Index>, std::vector<Role*>> sets;
  for (Role& role : roles) {
    const Seat& seat = role.seat;
    sets[{seat.place, joins(scheme.cubes) ? 0 : seat.cube, joins(scheme.pes) ? 0 : seat.lane}].push_back(&role);
  }
  for (const auto& [position, members] : sets) {
    if (members.size() == 1) continue;
    std::vector<PeId> pes;
    for (const Role* member : members) pes.push_back(member->seat.pe);
    const ccl::Group formed{ctx, pes};
    for (Role* member : members) member->*group = formed;
  }
}

void follow_ring(Role& role, const Topology& topology) {
  role.key_owners = {role.seat};
  if (!role.ring) return;

  const Seat& seat = role.seat;
  const bool of_cubes = rotates(role.plan->settings().scheme.cubes);
  // Lanes share the links between cubes, so they go round both ways, in a chessboard pattern.
  const Index columns = topology.cube.pes.cols;
  if (of_cubes && (seat.lane / columns + seat.lane % columns) % 2 == 1) role.ring_direction = -1;

  for (Index step = 1; step < role.ring.size(); ++step) {
    const Index owner = role.ring.ring_rank(role.ring.rank_of(seat.pe), -step * role.ring_direction);
    role.key_owners.push_back(role.plan->seat(seat.place, of_cubes ? owner : seat.cube, of_cubes ? seat.lane : owner));
  }
}

}  // namespace

Index Role::blocks() const { return plan->turns(seat.place) * blocks_of_a_turn(*plan).size(); }

Block Role::block(Index index) const {
  const Blocks of_a_turn = blocks_of_a_turn(*plan);
  Block block{.turn = index / of_a_turn.size(), .rounds = of_a_turn[index % of_a_turn.size()]};
  block.mask = {plan->problem(), plan->job(seat.place, block.turn) / plan->problem().h_kv};

  const QueryDeal deal = plan->queries();
  Index first_row = deal.rows;
  Index end_row = 0;
  for (const Seat& member : key_owners) {
    for (Index round = block.rounds.first; round < block.rounds.end(); ++round) {
      const Range rows = deal.rows_of(member.query_part, round);
      if (rows.count == 0) continue;
      first_row = std::min(first_row, rows.first);
      end_row = std::max(end_row, rows.end());
    }
  }
  block.keys = block.mask.keys_seen_by({first_row, std::max<Index>(end_row - first_row, 0)});

  Index most_keys = 0;
  for (const Seat& owner : key_owners) most_keys = std::max(most_keys, owner.keys.local(block.keys).count);
  block.kv_tiles = ceil_div(most_keys, plan->tiling().tile_kv) * std::ssize(key_owners);
  return block;
}

std::vector<Role> assign_roles(Context& ctx, const Plan& plan) {
  std::vector<Role> roles;
  for (const Seat& seat : plan.seats()) {
    if (seat.works) roles.push_back({.plan = &plan, .seat = seat});
  }
  const Scheme& scheme = plan.settings().scheme;
  const auto reduces = [](Sharing sharing) { return sharing == Sharing::reduce; };
  form_groups(ctx, roles, scheme, rotates, &Role::ring);
  form_groups(ctx, roles, scheme, reduces, &Role::reduction);
  for (Role& role : roles) follow_ring(role, ctx.topology());
  return roles;
}

}  // namespace kernbench::attention
