#include "kernbench/hardware/wiring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace kernbench::detail {

void Wiring::wire(PeId a, const Port& port_of_a, PeId b, const Port& port_of_b) {
  topology_.require_pe(a);
  topology_.require_pe(b);
  if (port_of_a.name().empty() || port_of_b.name().empty()) throw InputError("only named ports can be wired");
  unwire(a, port_of_a);
  unwire(b, port_of_b);
  const Index there = ++last_channel_;
  const bool loops_back = a == b && port_of_a == port_of_b;
  const Index back = loops_back ? there : ++last_channel_;
  wires_[a].push_back({port_of_a, {b, port_of_b, there, back}});
  if (!loops_back) wires_[b].push_back({port_of_b, {a, port_of_a, back, there}});
}

/// Removes both ends, so that nothing is left sending to a port that now listens elsewhere.
void Wiring::unwire(PeId pe, const Port& port) {
  std::vector<Wire>& wires = wires_[pe];
  const auto found = std::find_if(wires.begin(), wires.end(), [&](const Wire& wire) { return wire.port == port; });
  if (found == wires.end()) return;
  const Connection far = found->to;
  wires.erase(found);
  retired_.push_back(far.outgoing);
  unwire(far.peer, far.peer_port);
}

Channel Wiring::open_channel(std::vector<PeId> pes, std::string name) {
  for (const PeId pe : pes) topology_.require_pe(pe);
  std::sort(pes.begin(), pes.end());
  pes.erase(std::unique(pes.begin(), pes.end()), pes.end());
  // Closing comes from destructors, so it must not allocate.
  if (retired_.capacity() <= channels_.size()) retired_.reserve(2 * channels_.size() + 1);
  channels_[++last_channel_] = {std::move(name), std::move(pes)};
  return {last_channel_};
}

void Wiring::close_channel(Channel channel) noexcept {
  const auto found = channels_.find(channel.id);
  if (found != channels_.end() && std::exchange(found->second.open, false)) retired_.push_back(channel.id);
}

void Wiring::forget_retired() {
  for (const Index id : retired_) channels_.erase(id);
  retired_.clear();
}

Wiring::Connection Wiring::connection(PeId pe, const Port& port) const {
  if (port.name().empty()) {
    const auto channel = channels_.find(port.channel().id);
    if (channel == channels_.end() || !channel->second.open)
      throw InputError("this port has no name, and no channel that this Context opened and still has");
    for (const PeId end : {pe, port.peer()}) {
      if (std::binary_search(channel->second.sorted.begin(), channel->second.sorted.end(), end)) continue;
      throw InputError(fmt::format("PE {} is not a member of {}", end, describe(Port{port.channel(), end})));
    }
    return {port.peer(), Port{port.channel(), pe}, channel->first, channel->first};
  }
  std::string wired;
  if (const auto found = wires_.find(pe); found != wires_.end()) {
    for (const Wire& wire : found->second) {
      if (wire.port == port) return wire.to;
    }
    for (const Wire& wire : found->second) wired += fmt::format("{}{}", wired.empty() ? "" : ", ", wire.port.name());
  }
  throw InputError(
      fmt::format("{} is not wired on this PE (wired: {}); call Context::wire or a ccl::wire_ function before "
                  "the launch",
                  describe(port), wired.empty() ? "none" : wired));
}

std::string Wiring::describe(const Port& port) const {
  if (port.is_multicast())
    return fmt::format("PE {}'s multicast on {}", port.peer(), describe(Port{port.channel(), port.peer()}));
  if (port.name().empty()) return fmt::format("channel '{}'", channels_.at(port.channel().id).name);
  return fmt::format("port '{}'", port.name());
}

}  // namespace kernbench::detail
