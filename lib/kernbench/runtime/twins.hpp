// Internal: not installed.
#pragma once

#include <span>
#include <vector>

#include "kernbench/hardware/network.hpp"
#include "kernbench/runtime/reuse.hpp"

namespace kernbench::detail {

/// A launch's twin groups, of which one of each set is simulated and stands for the rest.
class TwinSets {
 public:
  /// Throws InputError for a PE that is in two groups, or not among `pes`, which are in rising order.
  TwinSets(const Topology& topology, std::span<const PeId> pes, const std::vector<Twin>& groups);

  /// Whether it leaves any PE out.
  [[nodiscard]] bool saves() const { return !sets_.empty(); }
  /// How many PEs this one stands for, itself included. 0 if it is left out.
  [[nodiscard]] Index copies(PeId pe) const { return copies_[pe]; }
  /// `pes`, and those that they stand for, in rising order.
  [[nodiscard]] std::vector<PeId> with_copies(std::vector<PeId> pes) const;

  /// After a run on a fresh `network`: gives the links of the groups that were left out their twins' bytes. False if
  /// they would have had other routes, or shared a link, port or slice with any other group, or if any PE used a shared
  /// memory.
  [[nodiscard]] bool mirror(Network& network) const;

 private:
  /// The last is the one that runs, as it would also have been the last of them to end.
  using Set = std::vector<std::vector<PeId>>;
  struct Place {
    Index set = -1;
    Index rank = 0;
  };

  std::vector<Set> sets_;
  /// By PE, for those that run in a set.
  std::vector<Place> places_;
  std::vector<Index> copies_;
};

}  // namespace kernbench::detail
