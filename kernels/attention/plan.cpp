#include "kernbench/kernels/attention/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

namespace kernbench::attention {
namespace {

void require_group(const Topology& topology, const Settings& settings) {
  if (settings.cubes < 1 || settings.cubes > topology.cube_count()) {
    throw InputError(
        fmt::format("C must be from 1 to the machine's {} cubes, got {}", topology.cube_count(), settings.cubes));
  }
  if (settings.pes < 1 || settings.pes > topology.pes_per_cube()) {
    throw InputError(fmt::format("P must be from 1 to a cube's {} PEs, got {}", topology.pes_per_cube(), settings.pes));
  }
  if (settings.tile_q.value_or(1) < 1 || settings.tile_kv.value_or(1) < 1) {
    throw InputError("tile_q and tile_kv must be at least 1");
  }
}

/// A rank's number among the ranks that differ from it only at the levels that `counts` picks, and how many they are.
/// A ring's level counts most, so that the keys of a whole ring make a stripe.
template <class Counts>
Stripe part_among(const Settings& settings, Counts counts, Index cube = 0, Index lane = 0) {
  const Index cubes = std::invoke(counts, settings.scheme.cubes) ? settings.cubes : 1;
  const Index pes = std::invoke(counts, settings.scheme.pes) ? settings.pes : 1;
  return {settings.scheme.pes.rotates ? lane % pes * cubes + cube % cubes : cube % cubes * pes + lane % pes,
          cubes * pes};
}

constexpr bool has_same_queries(Sharing sharing) { return !sharing.splits_queries && !sharing.idles; }

/// Cuts a `rows` by `cols` table into a grid of at most `parts` with the smallest cells, and gives the cuts of its
/// columns. Of equals it takes the fewest.
Index column_cuts(Index rows, Index cols, Index parts, bool exactly) {
  const auto cell = [&](Index cuts) { return ceil_div(rows, parts / cuts) * ceil_div(cols, cuts); };
  Index best = 1;
  for (Index cuts = 2; cuts <= parts; ++cuts) {
    if ((!exactly || parts % cuts == 0) && cell(cuts) < cell(best)) best = cuts;
  }
  return best;
}

}  // namespace

Plan::Plan(const Topology& topology, const CostModel& costs, Settings settings)
    : topology_(topology), settings_(std::move(settings)) {
  topology_.require_compute("attention");
  validate(problem());
  require_group(topology_, settings_);
  validate(settings_.scheme);
  const Index places = topology_.cube_count() / settings_.cubes;
  sequence_places_ = column_cuts(problem().h_kv, problem().batch, places, false);
  head_places_ = std::min(places / sequence_places_, problem().h_kv);
  key_parts_ = part_among(settings_, &Sharing::splits_keys).parts;
  const Index query_parts = part_among(settings_, &Sharing::splits_queries).parts;
  head_parts_ = column_cuts(problem().t_q, problem().heads_per_job(), query_parts, true);
  if (settings_.scheme.pes.trades) {
    head_parts_ = std::min(problem().heads_per_job(), settings_.pes);
    while (settings_.pes % head_parts_ != 0) ++head_parts_;
  }
  token_parts_ = query_parts / head_parts_;

  const TileLimits limits{topology_.scratch_bytes(), settings_.tile_q, settings_.tile_kv};
  const bool may_gather = settings_.scheme.kernel == pass_keys && part_among(settings_, &Sharing::rotates).parts > 1;
  const bool may_branch = !settings_.reduce && part_among(settings_, &Sharing::merges).parts > 2;
  const auto consider = [&](bool gathers, ccl::TreeShape shape, bool first) {
    const TilingChoice tiles = choose_tiling(costs, problem().layer(), heaviest_load(gathers, shape), limits);
    if (first || tiles.rank < 0.995 * tiles_.rank)
      std::tie(tiles_, gathers_, settings_.reduce) = std::tie(tiles, gathers, shape);
  };
  consider(false, settings_.reduce.value_or(ccl::TreeShape::chain), true);
  if (may_gather) consider(true, *settings_.reduce, false);
  if (may_branch) consider(false, ccl::TreeShape::tree, false);
  if (may_branch && may_gather) consider(true, ccl::TreeShape::tree, false);
}

Index Plan::turns() const {
  return ceil_div(problem().batch, sequence_places_) * ceil_div(problem().h_kv, head_places_);
}

/// The first rank, and those that differ from it only at levels that are so joined.
std::vector<PeId> Plan::first_ranks(bool Sharing::*joined) const {
  std::vector<PeId> pes;
  for (Index cube = 0; cube < (settings_.scheme.cubes.*joined ? settings_.cubes : 1); ++cube) {
    for (const PeId pe : ccl::cube_pes(topology_, cube, settings_.scheme.pes.*joined ? settings_.pes : 1))
      pes.push_back(pe);
  }
  return pes;
}

Load Plan::heaviest_load(bool gathers, ccl::TreeShape shape) const {
  const Scheme& scheme = settings_.scheme;
  const std::vector<PeId> ring = first_ranks(&Sharing::rotates);
  const Index longest = problem().kv_lens.empty() ? problem().s_kv : std::ranges::max(problem().kv_lens);

  Load load{topology_, turns(), ceil_div(problem().t_q, token_parts_), most_heads()};
  load.set_keys(problem().layer(), problem().t_q, longest, token_parts_,
                gathers ? key_parts_ / std::ssize(ring) : key_parts_);
  load.merging = merge_cost(topology_, first_ranks(&Sharing::merges), shape, scheme.pes.merges ? 1 : settings_.pes);
  if (scheme.cubes.passes_queries() || scheme.pes.passes_queries()) {
    load.jobs *= std::min(std::ssize(ring), ceil_div(problem().t_q * head_parts_, settings_.pes));
  } else if (ring.size() > 1) {
    // Half the lanes go each way round, at the pace of the slowest step.
    const Index sharers = scheme.cubes.rotates ? ceil_div(settings_.pes, Index{2}) : 1;
    const PeId second_sip = topology_.pe_id({.sip = 1});
    load.hop = route_between(topology_, 0, ring.back() >= second_sip ? second_sip : ring[1], sharers);
    load.ring = std::ssize(ring);
    load.gathers = gathers;
  }
  return load;
}

Seat Plan::seat(Index place, Index cube, Index lane) const {
  const bool works = part_among(settings_, &Sharing::idles, cube, lane).part == 0;
  const bool first_copy = part_among(settings_, has_same_queries, cube, lane).part == 0;
  const Index query_part = part_among(settings_, &Sharing::splits_queries, cube, lane).part;
  return {.pe = (place * settings_.cubes + cube) * topology_.pes_per_cube() + lane,
          .place = place,
          .cube = cube,
          .lane = lane,
          .sequences = split_evenly(problem().batch, sequence_places_, place / head_places_),
          .kv_heads = split_evenly(problem().h_kv, head_places_, place % head_places_),
          .keys = part_among(settings_, &Sharing::splits_keys, cube, lane),
          .token_part = query_part / head_parts_,
          .heads = split_evenly(problem().heads_per_job(), head_parts_, query_part % head_parts_),
          .works = works,
          .writes = works && (first_copy || settings_.scheme.all_write)};
}

std::vector<Seat> Plan::seats() const {
  std::vector<Seat> all;
  for (Index place = 0; place < places(); ++place) {
    for (Index cube = 0; cube < settings_.cubes; ++cube) {
      for (Index lane = 0; lane < settings_.pes; ++lane) all.push_back(seat(place, cube, lane));
    }
  }
  return all;
}

Index Plan::copies() const { return settings_.scheme.all_write ? part_among(settings_, has_same_queries).parts : 1; }

Positions Plan::key_rows(const Seat& seat, Stripe stripe) const {
  const Problem& p = problem();
  Positions rows;
  for (Index sequence = seat.sequences.first; sequence < seat.sequences.end(); ++sequence) {
    for (Index head = seat.kv_heads.first; head < seat.kv_heads.end(); ++head) {
      rows.append(Positions::dealt({(sequence * p.h_kv + head) * p.s_kv, p.s_kv}, 1, stripe.parts, stripe.part));
    }
  }
  return rows;
}

Part Plan::query_part(const Seat& seat, Index width, bool by_tokens) const {
  const Index group = problem().heads_per_job();
  Part part{seat.pe, {}, {}};
  for (Index sequence = seat.sequences.first; sequence < seat.sequences.end(); ++sequence) {
    queries().append_to(part.rows, seat.token_part, sequence * problem().t_q);
  }
  if (by_tokens) part.rows = part.rows.pick(split_evenly(part.rows.size(), head_parts_, seat.lane % head_parts_));
  const Range heads = by_tokens ? Range{0, group} : seat.heads;
  for (Index head = seat.kv_heads.first; head < seat.kv_heads.end(); ++head) {
    part.cols.append(Range{(head * group + heads.first) * width, heads.count * width});
  }
  return part;
}

Sharding Plan::sharding(Arg arg, bool at_rest) const {
  const Problem& p = problem();
  const Index width = HostLayout{p, arg, 4}.width();
  const bool of_keys = arg == Arg::k || arg == Arg::v;
  const bool by_tokens = at_rest && settings_.scheme.pes.trades;
  std::vector<Part> parts;
  for (const Seat& seat : seats()) {
    if (of_keys) {
      const Stripe own = by_tokens ? Stripe{seat.keys.key_at(seat.lane), key_parts_ * settings_.pes} : seat.keys;
      parts.emplace_back(seat.pe, key_rows(seat, own), Range{0, width});
    } else if (arg == Arg::q ? seat.works : seat.writes) {
      parts.push_back(query_part(seat, width, by_tokens));
    }
  }
  return {of_keys ? Shape{p.jobs() * p.s_kv, width} : Shape{p.batch * p.t_q, p.h_q * width}, std::move(parts)};
}

Bytes Plan::kv_bytes_per_pe() const {
  const Index parts = key_parts_ * (settings_.scheme.pes.trades ? settings_.pes : 1);
  return turns() * ceil_div(problem().s_kv, parts) * problem().layer().key_bytes();
}

double Plan::forecast() const {
  if (!settings_.scheme.pes.trades) return tiles_.ns;
  // A trade reads and writes what each PE then holds.
  const Layer layer = problem().layer();
  const double rows = real(turns()) * real(ceil_div(problem().t_q, token_parts_) * most_heads());
  const double queries = rows * real((layer.d_head + layer.value_size()) * size_of(layer.dtype));
  return tiles_.ns +
         topology_.own_slice_ns(queries + real(kv_bytes_per_pe()), queries + real(kv_bytes_per_pe() * settings_.pes));
}

Duration Plan::roofline(const CostModel& costs) const {
  return attention::roofline(topology_, costs, problem().layer(), useful_work(problem()),
                             places() * settings_.cubes * settings_.pes);
}

}  // namespace kernbench::attention
