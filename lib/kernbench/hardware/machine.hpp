#pragma once

#include <map>
#include <unordered_map>

#include "kernbench/hardware/multicast.hpp"
#include "kernbench/hardware/pe.hpp"
#include "kernbench/hardware/wiring.hpp"

namespace kernbench::detail {

/// The simulated hardware. PEs and links are made when first used, so a large machine costs nothing until then.
/// Its coroutines belong to the simulation, which must be cleared before the Machine is destroyed.
class Machine {
 public:
  enum class Side : std::uint8_t { sender, receiver };

  Machine(Simulation& sim, const Topology& topology, const CostModel& cost, Reporter& reporter, Wiring& wiring,
          std::optional<std::uint64_t> jitter_seed);

  Environment& env() { return env_; }
  [[nodiscard]] const Topology& topology() const { return env_.topology; }
  [[nodiscard]] const Wiring& wiring() const { return wiring_; }

  Pe& pe(PeId id) { return pes_.try_emplace(id, env_).first->second; }
  /// The link on which `pe` sends or receives through `port`. Throws InputError if it is not wired.
  IpcqLink& link(PeId pe, const Port& port, Side side);

  [[nodiscard]] const std::map<PeId, Pe>& pes() const { return pes_; }
  /// Those that have been asked for since `mark`, in that order. The others are at rest.
  [[nodiscard]] const IntrusiveList<IpcqLink>& used_links() const { return used_links_; }

  /// When the last credit of those links arrives.
  [[nodiscard]] Time credits_due() const;

  /// Starts counting occupancy and link usage afresh.
  void mark();
  /// Whether a transfer that no kernel issued has been under way since then.
  [[nodiscard]] bool carried_harness_traffic() const {
    return env_.harness_transfers.begun > harness_transfers_before_;
  }
  /// Between launches: destroys the links that have been rewired, or whose channel has closed.
  void drop_retired_links();

 private:
  IpcqLink& multicast_link(PeId pe, const Port& port, Side side);

  Environment env_;
  Wiring& wiring_;
  std::map<PeId, Pe> pes_;
  Index harness_transfers_before_ = 0;
  /// By channel, and then by their two PEs.
  std::unordered_map<Index, std::unordered_map<Index, IpcqLink>> links_;
  /// By channel, and then by their sender.
  std::unordered_map<Index, std::unordered_map<PeId, Multicast>> multicasts_;
  IntrusiveList<IpcqLink> used_links_;
};

}  // namespace kernbench::detail
