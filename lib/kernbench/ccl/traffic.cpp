#include "kernbench/ccl/traffic.hpp"

#include <algorithm>

namespace kernbench::ccl::detail {

void Tally::add_multicast(PeId from, const std::vector<PeId>& to, double share) {
  std::set<kernbench::detail::LinkId> counted;
  for (const PeId pe : to) add(from, pe, share, &counted);
}

Route Tally::add(PeId from, PeId to, double share, std::set<kernbench::detail::LinkId>* counted) {
  using kernbench::detail::LinkId;
  Route alone;
  if (from == to) return alone;
  std::vector<LinkId> links = kernbench::detail::route(topology_, from, to, 0);
  links.push_back({ResourceKind::port, LinkId::outside, from, 0});
  links.push_back({ResourceKind::port, to, LinkId::outside, 0});
  for (const LinkId& link : links) {
    const kernbench::detail::LinkTable::Entry entry = table_[link];
    const double ns_per_byte = 1 / entry.gb_s;
    alone = {alone.latency_ns + to_ns(entry.latency), std::max(alone.ns_per_byte, ns_per_byte)};
    if (counted != nullptr && !counted->insert(link).second) continue;
    const double load = ns_per_byte_[link] += share * ns_per_byte;
    total_.by_kind[link.kind] = std::max(total_.by_kind[link.kind], load);
    total_.ns_per_byte = std::max(total_.ns_per_byte, load);
  }
  total_.latency_ns = std::max(total_.latency_ns, alone.latency_ns);
  return alone;
}

}  // namespace kernbench::ccl::detail
