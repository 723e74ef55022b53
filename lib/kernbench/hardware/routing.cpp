#include "kernbench/hardware/routing.hpp"

#include <algorithm>

#include "kernbench/config/mesh.hpp"

namespace kernbench::detail {
namespace {

/// Dimension-order routing: calls `hop(from, to)` along one axis and then the other.
/// `direction(at, goal, size)` gives +1 or -1, and positions wrap round.
template <class Direction, class Hop>
void walk(Cell at, Cell goal, Grid grid, bool row_first, Direction direction, Hop hop) {
  for (const bool along_row : {row_first, !row_first}) {
    Index Cell::*const axis = along_row ? &Cell::col : &Cell::row;
    const Index size = along_row ? grid.cols : grid.rows;
    while (at.*axis != goal.*axis) {
      const Cell before = at;
      at.*axis = (at.*axis + direction(at.*axis, goal.*axis, size) + size) % size;
      hop(before, at);
    }
  }
}

Index straight(Index at, Index goal, Index /*size*/) { return goal > at ? 1 : -1; }
Index shortest_way_round(Index at, Index goal, Index size) { return 2 * ((goal - at + size) % size) <= size ? 1 : -1; }

class RouteBuilder {
 public:
  RouteBuilder(const Topology& topology, PeId from, Index noc) : topology_(topology), at_(from), noc_(noc) {}

  std::vector<LinkId> to(PeId goal) && {
    const PeLocation here = topology_.locate(at_);
    const Index sip = topology_.locate(goal).sip;
    if (topology_.rack_of(goal) != topology_.rack_of(at_)) {
      within_sip(topology_.pe_id({here.sip, 0, 0}));
      hop(ResourceKind::rack_link, rack_switch);
      hop(ResourceKind::rack_link, topology_.pe_id({sip, 0, 0}));
    } else if (sip != here.sip) {
      within_cube(topology_.pe_id({here.sip, here.cube, 0}));
      between_sips(sip);
    }
    within_sip(goal);
    return std::move(links_);
  }

 private:
  [[nodiscard]] bool row_first() const { return noc_ % 2 == 0; }

  void hop(ResourceKind kind, PeId next) {
    links_.push_back({kind, at_, next, kind == ResourceKind::cube_link ? noc_ : 0});
    at_ = next;
  }

  void within_cube(PeId goal) {
    const Grid grid = topology_.cube.pes;
    const PeId first = at_ - at_ % grid.size();
    const auto direction = [&](Index at, Index to, Index size) -> Index {
      if (topology_.cube.network == CubeNetwork::mesh) return straight(at, to, size);
      return row_first() ? 1 : -1;
    };
    walk(cell_of(at_ - first, grid), cell_of(goal - first, grid), grid, row_first(), direction,
         [&](Cell /*from*/, Cell to) { hop(ResourceKind::cube_link, first + index_of(to, grid)); });
  }

  /// Crosses cube borders where the SIP's mesh of routers would, and leaves the rest to each cube's network.
  void within_sip(PeId goal) {
    const Grid pes = topology_.cube.pes;
    const Grid cubes = topology_.sip.cubes;
    const Index sip = topology_.locate(goal).sip;
    const auto pe_at = [&](Cell router) {
      return topology_.pe_id({sip, index_of({router.row / pes.rows, router.col / pes.cols}, cubes),
                              index_of({router.row % pes.rows, router.col % pes.cols}, pes)});
    };
    const Grid routers{cubes.rows * pes.rows, cubes.cols * pes.cols};
    walk(router_of(topology_, at_), router_of(topology_, goal), routers, row_first(), straight,
         [&](Cell from, Cell to) {
           if (pe_at(from) / pes.size() == pe_at(to) / pes.size()) return;
           within_cube(pe_at(from));
           hop(ResourceKind::sip_link, pe_at(to));
         });
    within_cube(goal);
  }

  void between_sips(Index sip) {
    const PeLocation here = topology_.locate(at_);
    const auto hop_to = [&](Index next) { hop(ResourceKind::system_link, topology_.pe_id({next, here.cube, 0})); };
    if (topology_.system.network == SystemNetwork::switched) {
      hop(ResourceKind::system_link, system_switch);
      return hop_to(sip);
    }
    const Index rack = topology_.rack_of(at_);
    const Index first = rack * topology_.sips_per_rack();
    const Grid grid = topology_.sip_grid(rack);
    walk(cell_of(here.sip - first, grid), cell_of(sip - first, grid), grid, true, shortest_way_round,
         [&](Cell /*from*/, Cell to) { hop_to(first + index_of(to, grid)); });
  }

  const Topology& topology_;
  PeId at_;
  Index noc_;
  std::vector<LinkId> links_;
};

LinkLevel level_of_kind(ResourceKind kind) {
  static_assert(static_cast<int>(ResourceKind::rack_link) - static_cast<int>(ResourceKind::cube_link) ==
                static_cast<int>(LinkLevel::rack));
  return static_cast<LinkLevel>(static_cast<int>(kind) - static_cast<int>(ResourceKind::cube_link));
}

}  // namespace

std::vector<LinkId> route(const Topology& topology, PeId from, PeId to, Index noc) {
  return RouteBuilder{topology, from, noc}.to(to);
}

std::vector<LinkId> return_route(const Topology& topology, PeId from, PeId to, Index noc) {
  if (topology.cube.network == CubeNetwork::one_way_torus) std::swap(from, to);
  return route(topology, from, to, noc);
}

LinkTable::Entry LinkTable::operator[](const LinkId& link) const {
  if (link.kind == ResourceKind::port)
    return {link.from == link.to ? topology_.cube.multicast_gb_s : topology_.pe.port_gb_s};
  if (link.kind == ResourceKind::hbm) return {topology_.slice_gb_s()};
  if (link.kind == ResourceKind::memory) {
    const auto banks = static_cast<double>(topology_.bank_count(link.noc));
    return {topology_.cube.memories[link.noc].bandwidth_gb_s / banks, {}, true};
  }
  const std::pair<PeId, PeId> ends = std::minmax(link.from, link.to);
  const auto ends_of = [](const ChangedLink& changed) { return std::pair{changed.low, changed.high}; };
  const auto found = std::ranges::lower_bound(changed_, ends, {}, ends_of);
  const bool changed = found != changed_.end() && ends_of(*found) == ends;
  const LinkConfig& config = changed ? found->config : usual_link(topology_, level_of_kind(link.kind));
  // Crossing a switch costs one latency: half on the way up, and half on the way down.
  Duration latency = from_ns(config.latency_ns);
  if (ends.first < 0) latency = link.from < 0 ? latency / 2 : latency - latency / 2;
  return {config.bandwidth_gb_s, latency, changed};
}

}  // namespace kernbench::detail
