#include "kernbench/hardware/network.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace kernbench::detail {

const Path& Network::path(Route route) {
  const bool tree = !route.receivers.empty();
  const auto [entry, fresh] = paths_.try_emplace(std::move(route));
  if (fresh) entry->second = tree ? make_tree(entry->first) : make_path(entry->first);
  return entry->second;
}

std::vector<Network::Route> Network::routes() const {
  std::vector<Route> all;
  all.reserve(paths_.size());
  for (const auto& [route, path] : paths_) all.push_back(route);
  return all;
}

void Network::extend(Path& path, const LinkId& id) {
  const LinkTable::Entry entry = table_[id];
  MarkedLink& link = links_[id];
  link.id = id;
  link.kind = id.kind;
  link.rate = entry.gb_s;
  link.singular = entry.singular;
  path.links.push_back(&link);
  path.after.add(id.kind, entry.latency);
}

Path Network::make_path(const Route& route) {
  const auto& [traffic, pe, other, noc, memory, receivers] = route;
  const PeId from = traffic == Traffic::read ? other : pe;
  const PeId to = traffic == Traffic::read ? pe : other;
  const bool shared = memory != local_memory;
  const ResourceKind holder = shared ? ResourceKind::memory : ResourceKind::hbm;
  const bool through_ports = !shared && topology_.cube.hbm.attached_to == HbmAttachment::pe;
  std::vector<LinkId> ids = detail::route(topology_, from, to, noc);
  if (traffic != Traffic::message) ids.push_back({holder, other, other, shared ? memory : 0});
  if (traffic != Traffic::read || through_ports) ids.push_back({ResourceKind::port, LinkId::outside, from, noc});
  if (traffic != Traffic::write || through_ports) ids.push_back({ResourceKind::port, to, LinkId::outside, noc});

  Path path;
  for (const LinkId& id : ids) extend(path, id);
  Latency& reply = traffic == Traffic::write ? path.after : path.back;
  for (const LinkId& id : return_route(topology_, from, to, noc)) reply.add(id.kind, table_[id].latency);
  if (traffic != Traffic::message)
    reply.add(holder, from_ns(shared ? topology_.cube.memories[memory].latency_ns : topology_.cube.hbm.latency_ns));
  return path;
}

/// The routes from one source to each receiver, with every link once.
Path Network::make_tree(const Route& route) {
  const bool read = route.traffic == Traffic::read;
  Path tree;
  if (read) tree.back = make_path({route.traffic, route.pe, route.other, route.noc, route.memory}).back;
  std::unordered_set<const Capacity*> taken;
  for (const PeId receiver : route.receivers) {
    Path branch =
        make_path({route.traffic, read ? receiver : route.pe, read ? route.other : receiver, route.noc, route.memory});
    if (topology_.limits_multicast()) extend(branch, {ResourceKind::port, receiver, receiver, route.noc});
    if (branch.after.total > tree.after.total) tree.after = branch.after;
    for (Capacity* link : branch.links) {
      if (taken.insert(link).second) tree.links.push_back(link);
    }
  }
  return tree;
}

void Network::use(const Path& path) {
  if (std::exchange(path.used_after_mark, marks_) == marks_) return;
  for (Capacity* capacity : path.links) {
    auto* link = static_cast<MarkedLink*>(capacity);
    if (!std::exchange(link->used, true)) used_.push_back(link);
  }
}

void Network::mark() {
  ++marks_;
  for (MarkedLink* link : used_) {
    link->carried_at_mark = Fabric::carried(*link);
    link->used = !link->shares.empty();
  }
  std::erase_if(used_, [](const MarkedLink* link) { return !link->used; });
}

std::vector<LinkUsage> Network::usage(Duration elapsed, bool named) const {
  std::vector<MarkedLink*> by_id = used_;
  if (named) std::sort(by_id.begin(), by_id.end(), [](const auto* a, const auto* b) { return a->id < b->id; });
  std::vector<LinkUsage> used;
  for (const MarkedLink* marked : by_id) {
    const MarkedLink& link = *marked;
    const LinkId& id = link.id;
    const double bytes = Fabric::carried(link) - link.carried_at_mark;
    if (bytes < 0.5) continue;
    const PeId router = std::max(id.from, id.to);
    const bool port = id.kind == ResourceKind::port;
    used.push_back({named ? name_of(id) : std::string{}, id.kind, port ? router : id.from, port ? router : id.to,
                    std::llround(bytes), bytes / (link.rate * to_ns(std::max(elapsed, Duration{1}))), link.singular,
                    id.kind == ResourceKind::memory ? id.noc : local_memory});
  }
  std::stable_sort(used.begin(), used.end(),
                   [](const auto& a, const auto& b) { return a.utilisation > b.utilisation; });
  return used;
}

std::string Network::name_of(const LinkId& id) const {
  const auto end = [&](PeId pe) { return name_of_end(topology_, pe); };
  if (id.kind == ResourceKind::memory) {
    const PeLocation at = topology_.locate(id.from);
    Index bank = 0;
    while (topology_.bank_router(id.noc, bank) != at.pe) ++bank;
    return shared_memory_name(topology_, PhysAddr::in(id.noc, at, 0)) + ".bank" + std::to_string(bank);
  }
  const std::string noc = id.noc > 0 ? ".noc" + std::to_string(id.noc) : "";
  if (id.kind == ResourceKind::hbm) return end(id.from) + ".hbm";
  if (id.kind != ResourceKind::port) return end(id.from) + "->" + end(id.to) + noc;
  if (id.from == id.to) return end(id.to) + ".multicast_in" + noc;
  return (id.from == LinkId::outside ? end(id.to) + ".port_out" : end(id.from) + ".port_in") + noc;
}

}  // namespace kernbench::detail
