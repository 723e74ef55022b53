#include "kernbench/config/links.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "kernbench/base/error.hpp"
#include "kernbench/config/mesh.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {
namespace {

/// The cell one `step` from `cell`, or -1 past an edge that does not wrap round.
Index cell_beside(Grid grid, Index cell, detail::Cell step, bool wraps) {
  const detail::Cell next = detail::cell_of(cell, grid) + step;
  const detail::Cell wrapped{(next.row + grid.rows) % grid.rows, (next.col + grid.cols) % grid.cols};
  return wraps || wrapped == next ? index_of(wrapped, grid) : -1;
}

/// The other ends of the links at a PE's router.
std::map<PeId, LinkLevel> joined_to(const Topology& topology, PeId pe) {
  const PeLocation at = topology.locate(pe);
  const Grid pes = topology.cube.pes;
  const Index rack = topology.rack_of(pe);
  const Index first_sip = rack * topology.sips_per_rack();
  const Grid sips = topology.sip_grid(rack);
  const bool leaves_sip = at.pe == 0 && sips.size() > 1;
  std::map<PeId, LinkLevel> ends;
  for (const detail::Cell step : detail::compass) {
    const bool at_edge = cell_beside(pes, at.pe, step, false) < 0;
    const Index facing = cell_beside(pes, at.pe, step, true);
    if (!at_edge || topology.cube.network == CubeNetwork::one_way_torus)
      ends[topology.pe_id({at.sip, at.cube, facing})] = LinkLevel::cube;
    if (const Index cube = cell_beside(topology.sip.cubes, at.cube, step, false); at_edge && cube >= 0)
      ends[topology.pe_id({at.sip, cube, facing})] = LinkLevel::sip;
    if (!leaves_sip) continue;
    const PeId next = topology.pe_id({first_sip + cell_beside(sips, at.sip - first_sip, step, true), at.cube, 0});
    ends[topology.system.network == SystemNetwork::switched ? system_switch : next] = LinkLevel::system;
  }
  if (at.pe == 0 && at.cube == 0 && topology.rack_count() > 1) ends[rack_switch] = LinkLevel::rack;
  ends.erase(pe);
  return ends;
}

PeId end_named(const Topology& topology, const std::string& name) {
  for (const PeId end : {system_switch, rack_switch}) {
    if (name == name_of_end(topology, end)) return end;
  }
  const PeId pe = topology.pe_named(name);
  if (name == topology.pe_name(pe)) return pe;
  throw InputError(fmt::format("a link ends at a router such as {}, not at {}", topology.pe_name(pe), excerpt(name)));
}

ChangedLink find_link(const Topology& topology, const LinkChange& change) {
  const PeId from = end_named(topology, change.from);
  const PeId to = end_named(topology, change.to);
  const auto [low, high] = std::minmax(from, to);
  if (high < 0) throw InputError("one end of a link must be a PE's router");
  const PeId router = from >= 0 ? from : to;
  const std::map<PeId, LinkLevel> ends = joined_to(topology, router);
  const auto found = ends.find(from + to - router);
  if (found == ends.end()) {
    std::vector<std::string> names;
    names.reserve(ends.size());
    for (const auto& end : ends) names.push_back(name_of_end(topology, end.first));
    throw InputError(fmt::format("there is no link between {} and {}; {} is joined to {}", change.from, change.to,
                                 topology.pe_name(router),
                                 names.empty() ? "nothing" : fmt::to_string(fmt::join(names, ", "))));
  }
  if (!change.bandwidth_gb_s && !change.latency_ns) throw InputError("expected bandwidth_gb_s, latency_ns or both");
  const LinkConfig& usual = usual_link(topology, found->second);
  const LinkConfig config{change.bandwidth_gb_s.value_or(usual.bandwidth_gb_s),
                          change.latency_ns.value_or(usual.latency_ns)};
  return {low, high, found->second, config};
}

}  // namespace

std::string name_of_end(const Topology& topology, PeId end) {
  if (end >= 0) return topology.pe_name(end);
  return end == system_switch ? "switch" : "rack_switch";
}

const LinkConfig& usual_link(const Topology& topology, LinkLevel level) {
  const std::array links{&topology.cube.link, &topology.sip.link, &topology.system.link, &topology.system.rack.link};
  return *links[static_cast<std::size_t>(level)];
}

LinkLevel level_between(const Topology& topology, PeId a, PeId b) {
  if (topology.rack_of(a) != topology.rack_of(b)) return LinkLevel::rack;
  if (topology.locate(a).sip != topology.locate(b).sip) return LinkLevel::system;
  return topology.locate(a).cube != topology.locate(b).cube ? LinkLevel::sip : LinkLevel::cube;
}

std::vector<ChangedLink> changed_links(const Topology& topology) {
  std::map<std::pair<PeId, PeId>, ChangedLink> by_ends;
  for (const LinkChange& change : topology.links) {
    naming_errors(fmt::format("links[{}]", by_ends.size()), [&] {
      const ChangedLink link = find_link(topology, change);
      if (!by_ends.try_emplace({link.low, link.high}, link).second) {
        throw InputError(fmt::format("the link between {} and {} is named twice; one entry changes it both ways",
                                     change.from, change.to));
      }
    });
  }
  std::vector<ChangedLink> links;
  links.reserve(by_ends.size());
  for (const auto& entry : by_ends) links.push_back(entry.second);
  return links;
}

LinkConfig slowest_link(const Topology& topology, LinkLevel level, Index pes) {
  LinkConfig slowest = usual_link(topology, level);
  for (const ChangedLink& link : changed_links(topology)) {
    if (link.level != level || link.high >= pes) continue;
    slowest = {std::min(slowest.bandwidth_gb_s, link.config.bandwidth_gb_s),
               std::max(slowest.latency_ns, link.config.latency_ns)};
  }
  return slowest;
}

double fastest_link_gb_s(const Topology& topology, LinkLevel level) {
  double fastest = usual_link(topology, level).bandwidth_gb_s;
  for (const ChangedLink& link : changed_links(topology)) {
    if (link.level == level) fastest = std::max(fastest, link.config.bandwidth_gb_s);
  }
  return fastest;
}

}  // namespace kernbench
