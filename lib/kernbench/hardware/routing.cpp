#include "kernbench/hardware/routing.hpp"

namespace kernbench::detail {
namespace {

struct Cell {
  Index row;
  Index col;

  bool operator==(const Cell&) const = default;
};

Cell cell_of(Index index, Grid grid) { return {index / grid.cols, index % grid.cols}; }
Index index_of(Cell cell, Grid grid) { return cell.row * grid.cols + cell.col; }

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
    if (sip != here.sip) {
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
    const auto router_of = [&](PeId id) {
      const Cell cube = cell_of(topology_.locate(id).cube, cubes);
      const Cell pe = cell_of(topology_.locate(id).pe, pes);
      return Cell{cube.row * pes.rows + pe.row, cube.col * pes.cols + pe.col};
    };
    const auto pe_at = [&](Cell router) {
      return topology_.pe_id({sip, index_of({router.row / pes.rows, router.col / pes.cols}, cubes),
                              index_of({router.row % pes.rows, router.col % pes.cols}, pes)});
    };
    const Grid routers{cubes.rows * pes.rows, cubes.cols * pes.cols};
    walk(router_of(at_), router_of(goal), routers, row_first(), straight, [&](Cell from, Cell to) {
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
      hop(ResourceKind::system_link, LinkId::outside);
      return hop_to(sip);
    }
    const Grid grid = topology_.sip_grid();
    walk(cell_of(here.sip, grid), cell_of(sip, grid), grid, true, shortest_way_round,
         [&](Cell /*from*/, Cell to) { hop_to(index_of(to, grid)); });
  }

  const Topology& topology_;
  PeId at_;
  Index noc_;
  std::vector<LinkId> links_;
};

/// Null for a port or a slice.
const LinkConfig* config_of(const Topology& topology, ResourceKind kind) {
  if (kind == ResourceKind::cube_link) return &topology.cube.link;
  if (kind == ResourceKind::sip_link) return &topology.sip.link;
  return kind == ResourceKind::system_link ? &topology.system.link : nullptr;
}

}  // namespace

std::vector<LinkId> route(const Topology& topology, PeId from, PeId to, Index noc) {
  return RouteBuilder{topology, from, noc}.to(to);
}

std::vector<LinkId> return_route(const Topology& topology, PeId from, PeId to, Index noc) {
  if (topology.cube.network == CubeNetwork::one_way_torus) std::swap(from, to);
  return route(topology, from, to, noc);
}

double bandwidth_of(const Topology& topology, const LinkId& link) {
  if (const LinkConfig* config = config_of(topology, link.kind)) return config->bandwidth_gb_s;
  return link.kind == ResourceKind::port ? topology.pe.port_gb_s : topology.slice_gb_s();
}

Duration latency_of(const Topology& topology, const LinkId& link) {
  const LinkConfig* config = config_of(topology, link.kind);
  // Crossing the switch costs one latency, paid on the way up.
  return config == nullptr || link.from == LinkId::outside ? Duration{} : from_ns(config->latency_ns);
}

}  // namespace kernbench::detail
