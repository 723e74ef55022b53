#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernbench/analysis/counters.hpp"
#include "kernbench/analysis/explanation.hpp"
#include "kernbench/ops/link_usage.hpp"

namespace kernbench {

/// What happened on the machine during one launch, background traffic included.
struct Result {
  /// From the launch to the end of the last PE's last operation.
  Duration latency{};
  /// Each engine's busy time, summed over PEs.
  EngineTimes occupancy{};
  /// PEs that issued at least one command.
  Index active_pes = 0;
  Counts counts;
  /// By the tensor's name.
  std::map<std::string, Bytes> hbm_read_by_tensor;
  /// Of the fullest PE.
  Bytes scratch_peak = 0;

  /// With `ContextOptions::explain`: the critical path, and every link that was used, busiest first.
  std::optional<Explanation> explanation;
  std::vector<LinkUsage> links;

  Index host_events = 0;
  double host_seconds = 0;

  [[nodiscard]] double latency_ns() const { return to_ns(latency); }
  /// The number of records with this `op_name`, such as "ipcq_copy". Throws InputError for an unknown name.
  [[nodiscard]] Index count(std::string_view op_name) const;
};

}  // namespace kernbench
