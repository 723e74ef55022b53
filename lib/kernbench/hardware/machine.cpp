#include "kernbench/hardware/machine.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernbench::detail {

Machine::Machine(Simulation& sim, const Topology& topology, const CostModel& cost, Reporter& reporter, Wiring& wiring,
                 std::optional<std::uint64_t> jitter_seed)
    : env_{sim, topology, cost, reporter, std::optional<Random>(jitter_seed)}, wiring_(wiring) {}

IpcqLink& Machine::link(PeId pe, const Port& port, Side side) {
  const Wiring::Connection to = wiring_.connection(pe, port);
  if (port.is_multicast()) return multicast_link(pe, port, side);
  const bool sends = side == Side::sender;
  auto& links = links_[sends ? to.outgoing : to.incoming];
  const Index key = sends ? pe * topology().pe_count() + to.peer : to.peer * topology().pe_count() + pe;
  auto found = links.find(key);
  if (found == links.end()) {
    const IpcqLink::End near{pe, port, &this->pe(pe).meter(Engine::pe_ipcq)};
    const IpcqLink::End far{to.peer, to.peer_port, &this->pe(to.peer).meter(Engine::pe_ipcq)};
    found = links.try_emplace(key, env_, sends ? near : far, sends ? far : near, sends ? pe : to.peer).first;
  }
  if (!found->second.linked()) used_links_.push_back(found->second);
  return found->second;
}

IpcqLink& Machine::multicast_link(PeId pe, const Port& port, Side side) {
  const PeId sender = port.peer();
  if ((side == Side::sender) != (pe == sender)) {
    throw InputError(
        fmt::format("PE {} sends or loads on {}, and the other members receive", sender, wiring_.describe(port)));
  }
  // Forwarding goes up the members from the sender, and then round.
  const std::vector<PeId>& members = wiring_.members(port.channel());
  const Index size = std::ssize(members);
  const auto place_of = [&](PeId member) { return std::ranges::lower_bound(members, member) - members.begin(); };
  const Index first = place_of(sender) + 1;
  auto& of_channel = multicasts_[port.channel().id];
  auto found = of_channel.find(sender);
  if (found == of_channel.end()) {
    const auto end_at = [&](PeId id) { return IpcqLink::End{id, port, &this->pe(id).meter(Engine::pe_ipcq)}; };
    std::vector<IpcqLink::End> receivers;
    for (Index i = 0; i + 1 < size; ++i) receivers.push_back(end_at(members[(first + i) % size]));
    found = of_channel.try_emplace(sender, env_, this->pe(sender), end_at(sender), receivers).first;
  }
  std::deque<IpcqLink>& legs = found->second.legs();
  if (!legs.front().linked()) {
    for (IpcqLink& leg : legs) used_links_.push_back(leg);
  }
  return legs[pe == sender ? 0 : (place_of(pe) - first + size) % size];
}

void Machine::drop_retired_links() {
  for (const Index channel : wiring_.retired()) {
    links_.erase(channel);
    multicasts_.erase(channel);
  }
  wiring_.forget_retired();
}

Time Machine::credits_due() const {
  Time due{};
  for (const IpcqLink& link : used_links_) due = std::max(due, link.last_credit_due());
  return due;
}

void Machine::mark() {
  drop_retired_links();
  while (!used_links_.empty()) used_links_.pop_front();
  for (auto& [id, pe] : pes_) pe.mark();
  env_.network.mark();
  harness_transfers_before_ = env_.harness_transfers.ended;
}

}  // namespace kernbench::detail
