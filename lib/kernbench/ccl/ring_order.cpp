#include <algorithm>
#include <limits>
#include <map>

#include "kernbench/ccl/grid_cycle.hpp"
#include "kernbench/ccl/layout.hpp"

namespace kernbench::ccl {
namespace {

using detail::Cell;

/// Sorts SIPs into a tour that snakes over all columns but the first and comes home along that. SIP links wrap round,
/// so it holds for any grid. Racks come one after another.
Cell place_in_sip_tour(const Topology& topology, Index sip) {
  const Index each = topology.sips_per_rack();
  const Grid grid = topology.sip_grid(sip / each);
  const auto [row, col] = kernbench::detail::cell_of(sip % each, grid);
  const Index first_row = sip / each * (each + 1);
  if (col == 0) return {first_row + grid.rows, -row};
  return {first_row + row, row % 2 == 0 ? col : -col};
}

/// The tours of several SIPs, which are cut open and laid end to end.
class SipTours {
 public:
  SipTours(const std::vector<Cell>& routers, std::vector<std::vector<Index>> tours)
      : routers_(routers), tours_(std::move(tours)) {}

  [[nodiscard]] std::vector<Index> joined() const {
    // Enough first cuts to try them all among cubes, and few enough to stay linear among PEs.
    constexpr Index most_first_cuts = 32;
    const Index size = std::ssize(tours_[0]);
    Route best{std::numeric_limits<Index>::max(), {}};
    for (Index entry = 0; entry < size; entry += ceil_div(size, most_first_cuts)) {
      for (const Index step : {1, -1}) {
        Route route = route_from({entry, step});
        if (route.extra_hops < best.extra_hops) best = std::move(route);
      }
    }
    std::vector<Index> order;
    for (std::size_t sip = 0; sip < tours_.size(); ++sip) {
      for (Index i = 0; i < std::ssize(tours_[sip]); ++i) order.push_back(member(sip, best.cuts[sip], i));
    }
    return order;
  }

 private:
  /// Where a tour is entered, and which way round it goes.
  struct Cut {
    Index entry = 0;
    Index step = 1;
  };

  struct Route {
    Index extra_hops = 0;
    std::vector<Cut> cuts;
  };

  /// -1 `steps` gives the last.
  [[nodiscard]] Index member(std::size_t sip, Cut cut, Index steps) const {
    const Index size = std::ssize(tours_[sip]);
    return tours_[sip][(cut.entry + cut.step * steps + size) % size];
  }
  [[nodiscard]] Cell entry_of(std::size_t sip, Cut cut) const { return routers_[member(sip, cut, 0)]; }
  [[nodiscard]] Cell exit_of(std::size_t sip, Cut cut) const { return routers_[member(sip, cut, -1)]; }

  /// A link between SIPs joins like cubes, so each tour is entered as near as can be to where the last was left.
  [[nodiscard]] Route route_from(Cut first) const {
    Route route{-hops(entry_of(0, first), exit_of(0, first)), {first}};
    for (std::size_t sip = 1; sip < tours_.size(); ++sip) {
      const Cell from = exit_of(sip - 1, route.cuts.back());
      const bool last = sip + 1 == tours_.size();
      // Of equal cuts, the one that leaves nearest home lets the ring close.
      std::pair least{std::numeric_limits<Index>::max(), Index{0}};
      Cut best;
      for (Index entry = 0; entry < std::ssize(tours_[sip]); ++entry) {
        for (const Index step : {1, -1}) {
          const Cell in = entry_of(sip, {entry, step});
          const Cell out = exit_of(sip, {entry, step});
          const Index home = hops(out, entry_of(0, first));
          const std::pair cost{hops(from, in) - hops(in, out) + (last ? home : 0), home};
          if (cost >= least) continue;
          least = cost;
          best = {entry, step};
        }
      }
      route.extra_hops += least.first;
      route.cuts.push_back(best);
    }
    return route;
  }

  const std::vector<Cell>& routers_;
  std::vector<std::vector<Index>> tours_;
};

}  // namespace

std::vector<Index> ring_order(const Topology& topology, const std::vector<PeId>& pes) {
  require_distinct_pes(topology, pes);
  std::vector<Cell> routers;
  std::map<Cell, std::vector<Index>> members_by_sip;
  for (const PeId pe : pes) {
    members_by_sip[place_in_sip_tour(topology, topology.locate(pe).sip)].push_back(std::ssize(routers));
    routers.push_back(kernbench::detail::router_of(topology, pe));
  }

  std::vector<std::vector<Index>> tours;
  for (const auto& [place, members] : members_by_sip) {
    std::vector<Cell> cells;
    for (const Index member : members) cells.push_back(routers[member]);
    for (Index& stop : tours.emplace_back(detail::grid_cycle(cells))) stop = members[stop];
  }

  std::vector<Index> order = tours.size() == 1 ? tours[0] : SipTours{routers, tours}.joined();
  std::rotate(order.begin(), std::find(order.begin(), order.end(), 0), order.end());
  return order;
}

}  // namespace kernbench::ccl
