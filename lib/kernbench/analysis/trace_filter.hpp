#pragma once

#include <string>
#include <vector>

#include "kernbench/base/enum_array.hpp"
#include "kernbench/ops/op.hpp"

namespace kernbench {

/// Which part of a run a trace holds.
struct TraceFilter {
  /// Whole parts of a component's name: "sip0", "sip0.cube3.pe5", "pe_gemm", "cube0.pe_dma". A component is kept if
  /// it has every part of some entry, or if there are no entries.
  std::vector<std::string> components{};
  /// On the Context's clock. Slices are cut at these times.
  Time from{};
  Time to = end_of_time;
};

using EngineFlags = EnumArray<Engine, bool, all_engines.size()>;

/// For each PE, which of its engines `filter` keeps.
/// Throws InputError for an entry that names nothing on this machine, or for an empty window.
std::vector<EngineFlags> select_components(const TraceFilter& filter, const Topology& topology);

}  // namespace kernbench
