#include "kernbench/config/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "kernbench/base/names.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {

Grid Topology::sip_grid(Index rack) const {
  const Index sips = std::min(sips_per_rack(), system.sips - rack * sips_per_rack());
  Index rows = 1;
  for (Index candidate = 2; system.network == SystemNetwork::torus && candidate * candidate <= sips; ++candidate) {
    if (sips % candidate == 0) rows = candidate;
  }
  return {rows, sips / rows};
}

MemoryId Topology::memory_named(std::string_view name) const {
  if (name == "local") return local_memory;
  const auto found = std::ranges::find(cube.memories, name, &MemoryConfig::name);
  if (found != cube.memories.end()) return found - cube.memories.begin();
  std::vector<std::string> known{"local"};
  for (const MemoryConfig& memory : cube.memories) known.push_back(memory.name);
  throw InputError(unknown_name("memory", printable(name), known) +
                   (cube.memories.empty() ? " (this machine has no cube.memories)" : ""));
}

Index Topology::bank_count(MemoryId memory) const {
  const std::vector<Index>& at = cube.memories[memory].at;
  return at.empty() ? pes_per_cube() : std::ssize(at);
}

Index Topology::bank_router(MemoryId memory, Index bank) const {
  const std::vector<Index>& at = cube.memories[memory].at;
  return at.empty() ? bank : at[bank];
}

Bytes Topology::stripe_bytes(MemoryId memory) const {
  if (memory == local_memory || bank_count(memory) == 1) return cube.hbm.burst_bytes;
  return std::lcm(cube.hbm.burst_bytes, cube.memories[memory].interleave_bytes * bank_count(memory));
}

double Topology::own_slice_ns(double bytes_read, double bytes_written) const {
  const double both = bytes_read + bytes_written;
  const double through_port = cube.hbm.attached_to == HbmAttachment::pe ? both : std::max(bytes_read, bytes_written);
  return std::max(both / slice_gb_s(), through_port / pe.port_gb_s);
}

Topology with_slices_like(Topology topology, const std::vector<std::string>& memories, Index sharers) {
  std::set<MemoryId> used;
  for (const std::string& name : memories) used.insert(topology.memory_named(name));
  HbmConfig& hbm = topology.cube.hbm;
  if (used.erase(local_memory) == 0) hbm.bandwidth_gb_s = hbm.latency_ns = 0;
  for (const MemoryId id : used) {
    const MemoryConfig& memory = topology.cube.memories[id];
    hbm.bandwidth_gb_s +=
        memory.bandwidth_gb_s * static_cast<double>(topology.pes_per_cube()) / static_cast<double>(sharers);
    hbm.latency_ns = std::max(hbm.latency_ns, memory.latency_ns);
    hbm.attached_to = HbmAttachment::router;
  }
  return topology;
}

std::string Topology::pe_name(PeId id) const {
  const PeLocation at = locate(id);
  return fmt::format("sip{}.cube{}.pe{}", at.sip, at.cube, at.pe);
}

PeId Topology::pe_named(const std::string& name) const {
  const std::vector<std::string_view> parts = split(name, '.');
  const auto number = [&](std::size_t part, Index count) {
    const std::string_view text = part < parts.size() ? parts[part] : "";
    const auto digits = std::min(text.find_first_of("0123456789"), text.size());
    return std::clamp<Index>(to_integer(text.substr(digits)).value_or(0), 0, count - 1);
  };
  const PeId id = pe_id({number(0, system.sips), number(1, cubes_per_sip()), number(2, pes_per_cube())});
  if ((name + '.').starts_with(pe_name(id) + '.')) return id;
  throw InputError(
      fmt::format("no PE is named {}; names run from {} to {}", excerpt(name), pe_name(0), pe_name(pe_count() - 1)));
}

void Topology::require_pe(PeId id) const {
  if (id < 0 || id >= pe_count()) {
    throw InputError(fmt::format("there is no PE {}; this machine has PEs 0 to {}", id, pe_count() - 1));
  }
}

void Topology::require_compute(std::string_view work) const {
  if (pe.compute == Compute::modelled) return;
  throw InputError(
      fmt::format("{} multiplies matrices, but this machine models communication only (pe.compute is none); choose "
                  "another, or describe its array under pe.gemm and set pe.compute=modelled",
                  work));
}

}  // namespace kernbench
