#pragma once
// Internal: not installed.

#include <set>
#include <unordered_map>

#include "kernbench/hardware/routing.hpp"

namespace kernbench::ccl::detail {

/// What messages that move at once ask of the fabric.
struct Traffic {
  using ByKind = EnumArray<ResourceKind, double, all_resource_kinds.size()>;

  /// Of the longest route.
  double latency_ns = 0;
  /// How long the busiest link or port takes, for each byte of which the messages are shares.
  double ns_per_byte = 0;
  /// The same for the busiest of each kind.
  ByKind by_kind{};
};

/// What one message asks when it is alone.
struct Route {
  double latency_ns = 0;
  double ns_per_byte = 0;
};

/// Adds up messages along their routes.
class Tally {
 public:
  explicit Tally(const Topology& topology) : topology_(topology), table_(topology) {}

  /// Links in `counted`, if that is given, take no more load; the others join it.
  Route add(PeId from, PeId to, double share, std::set<kernbench::detail::LinkId>* counted = nullptr);
  /// To all of `to` but `from`, as one flow.
  void add_multicast(PeId from, const std::vector<PeId>& to, double share);
  [[nodiscard]] const Traffic& total() const { return total_; }

 private:
  const Topology& topology_;
  kernbench::detail::LinkTable table_;
  std::unordered_map<kernbench::detail::LinkId, double, kernbench::detail::LinkId::Hash> ns_per_byte_;
  Traffic total_;
};

}  // namespace kernbench::ccl::detail
