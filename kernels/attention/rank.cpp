#include "kernbench/kernels/attention/rank.hpp"

#include <map>
#include <tuple>

#include "kernbench/runtime/context.hpp"

namespace kernbench::attention {
namespace {

/// Gives a Group to each set of ranks that differ only at the levels that are so joined.
template <class GroupOf>
void form_groups(Context& ctx, std::vector<Rank>& ranks, const Scheme& scheme, bool Sharing::*joined,
                 GroupOf group_of) {
  std::map<std::tuple<Index, Index, Index>, std::vector<Rank*>> sets;
  for (Rank& rank : ranks) {
    const Seat& seat = rank.seat;
    sets[{seat.place, scheme.cubes.*joined ? 0 : seat.cube, scheme.pes.*joined ? 0 : seat.lane}].push_back(&rank);
  }
  for (const auto& [position, members] : sets) {
    if (members.size() == 1) continue;
    std::vector<PeId> pes;
    for (const Rank* member : members) pes.push_back(member->seat.pe);
    const ccl::Group formed{ctx, pes};
    for (Rank* member : members) group_of(*member) = formed;
  }
}

void follow_ring(Rank& rank, const Topology& topology) {
  const Seat& seat = rank.seat;
  rank.upstream = {seat};
  if (!rank.ring) return;

  const bool of_cubes = rank.plan->settings().scheme.cubes.rotates;
  // Lanes share the links between cubes, so they go round both ways, in a chessboard pattern.
  const Index columns = topology.cube.pes.cols;
  const Index direction = of_cubes && (seat.lane / columns + seat.lane % columns) % 2 == 1 ? -1 : 1;
  const auto ahead = [&](Index steps) { return rank.ring.ring_rank(rank.ring.rank_of(seat.pe), steps * direction); };
  rank.next = rank.ring.port(ahead(1));
  rank.previous = rank.ring.port(ahead(-1));
  for (Index step = 1; step < rank.ring.size(); ++step) {
    const Index other = ahead(-step);
    rank.upstream.push_back(rank.plan->seat(seat.place, of_cubes ? other : seat.cube, of_cubes ? seat.lane : other));
  }
}

/// The block at `row` and `col` of a shard that is a grid of equal ones. An empty shard has none.
TensorRef cell(const TensorRef& shard, Index row, Index rows, Index col, Index cols) {
  if (shard.size() == 0) return {};
  return shard.rows(split_evenly(shard.shape()[0], rows, row)).cols(split_evenly(shard.shape()[1], cols, col));
}

}  // namespace

Job Rank::job(Index turn) const {
  const Index sequence = turn / seat.kv_heads.count;
  const auto queries_in = [&](const TensorRef& shard) {
    return cell(shard, sequence, seat.sequences.count, turn % seat.kv_heads.count, seat.kv_heads.count);
  };
  const Mask mask{layer(), plan->problem().kv_len(seat.sequences.first + sequence)};
  const Index first_head =
      (seat.kv_heads.first + turn % seat.kv_heads.count) * plan->problem().heads_per_job() + seat.heads.first;
  return {{mask, plan->queries(), seat.token_part, seat.heads.count, queries_in(q), queries_in(o),
           sinks ? sinks.rows(first_head, seat.heads.count) : sinks},
          cell(k, turn, jobs(), 0, 1),
          cell(v, turn, jobs(), 0, 1)};
}

Rounds<kernbench::detail::Counting> Rank::turns(TLContext& tl) const {
  return tl.rounds("jobs", jobs(), [this](Index turn) {
    const Problem& problem = plan->problem();
    return pairs_seen(problem.layer(), problem.t_q, problem.kv_len(seat.sequences.first + turn / seat.kv_heads.count));
  });
}

Rounds<Blocks> Rank::blocks(TLContext& tl, const Job& job) const {
  return QueryShare{job.queries.mask, plan->queries(), seat.token_part, plan->most_heads()}.marked_blocks(tl, tiling());
}

Block Rank::block(const Job& job, Range tiles) const {
  Block block = job.queries.block(tiling(), tiles);
  block.merging = merging;
  return block;
}

Block Rank::block_of(const Seat& other, const Job& job, Range tiles) const {
  if (other.pe == seat.pe) return block(job, tiles);
  return block({.queries = {job.queries.mask, job.queries.deal, other.token_part, other.heads.count}, .k = {}, .v = {}},
               tiles);
}

void Rank::load_keys(TLContext& tl, const Job& job, KvTile& kv) const {
  const KvPiece own = kv.piece(seat.keys);
  if (own.keys.count > 0) kv.load(tl, own, job.k.rows(own.keys), job.v.rows(own.keys));
}

std::vector<Rank> wire_ranks(Context& ctx, const std::shared_ptr<const Plan>& plan) {
  const Settings& settings = plan->settings();
  std::vector<Rank> ranks;
  for (const Seat& seat : plan->seats()) {
    if (!seat.works) continue;
    ranks.push_back({.plan = plan,
                     .seat = seat,
                     .merging = {.shape = settings.reduce.value(), .to_all = settings.scheme.all_write}});
  }
  form_groups(
      ctx, ranks, settings.scheme, &Sharing::rotates, [](Rank & rank) -> auto& { return rank.ring; });
  form_groups(
      ctx, ranks, settings.scheme, &Sharing::merges, [](Rank & rank) -> auto& { return rank.merging.group; });
  for (Rank& rank : ranks) follow_ring(rank, ctx.topology());
  return ranks;
}

}  // namespace kernbench::attention
