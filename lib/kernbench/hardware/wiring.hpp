#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "kernbench/hardware/port.hpp"

namespace kernbench::detail {

/// Which port leads where.
class Wiring {
 public:
  /// The far end of a port. With the two PEs, each channel number names one IPCQ link.
  struct Connection {
    PeId peer = 0;
    Port peer_port;
    Index outgoing = 0;
    Index incoming = 0;
  };

  explicit Wiring(const Topology& topology) : topology_(topology) {}

  void wire(PeId a, const Port& port_of_a, PeId b, const Port& port_of_b);
  Channel open_channel(std::vector<PeId> pes, std::string name);
  void close_channel(Channel channel) noexcept;
  /// The channel numbers that have been rewired or closed since `forget_retired`, and now lead nowhere.
  [[nodiscard]] const std::vector<Index>& retired() const { return retired_; }
  void forget_retired();

  /// Throws InputError, saying what is wired, if `port` leads nowhere.
  [[nodiscard]] Connection connection(PeId pe, const Port& port) const;

  /// In rising order, of a channel on which `connection` has succeeded.
  [[nodiscard]] const std::vector<PeId>& members(Channel channel) const { return channels_.at(channel.id).sorted; }

  /// "port 'next'", or a channel's name.
  [[nodiscard]] std::string describe(const Port& port) const;

 private:
  struct Wire {
    Port port;
    Connection to;
  };
  struct Members {
    std::string name;
    std::vector<PeId> sorted;
    /// Once it is closed, it is kept for the errors of the launch under way.
    bool open = true;
  };

  void unwire(PeId pe, const Port& port);

  const Topology& topology_;
  std::unordered_map<PeId, std::vector<Wire>> wires_;
  std::unordered_map<Index, Members> channels_;
  std::vector<Index> retired_;
  Index last_channel_ = 0;
};

}  // namespace kernbench::detail
