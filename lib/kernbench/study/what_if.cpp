#include "kernbench/study/what_if.hpp"

#include <fmt/format.h>

#include "kernbench/analysis/price.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/config/topology_file.hpp"

namespace kernbench {
namespace {

std::vector<std::string> main_resources(const Topology& machine) {
  std::vector<std::string> keys;
  if (machine.pe.compute == Compute::modelled) {
    keys = {"pe.gemm.depth", "pe.math.lanes", "pe.tcm.scratch_kib", "pe.tcm.read_gb_s"};
  }
  keys.insert(keys.end(), {"pe.tcm.write_gb_s", "pe.port_gb_s", "cube.hbm.bandwidth_gb_s"});
  if (machine.pes_per_cube() > 1) keys.emplace_back("cube.link.bandwidth_gb_s");
  if (machine.limits_multicast()) keys.emplace_back("cube.multicast_gb_s");
  if (machine.cubes_per_sip() > 1) keys.emplace_back("sip.link.bandwidth_gb_s");
  if (machine.sips_per_rack() > 1) keys.emplace_back("system.link.bandwidth_gb_s");
  if (machine.rack_count() > 1) keys.emplace_back("system.rack.link.bandwidth_gb_s");
  for (const MemoryConfig& memory : machine.cube.memories)
    keys.push_back("cube.memories." + memory.name + ".bandwidth_gb_s");
  keys.emplace_back("system.sips");
  return keys;
}

}  // namespace

std::vector<Doubling> doublings_of(const Topology& machine) {
  const Document usual = to_document(machine);
  std::vector<Doubling> all;
  for (const std::string& key : main_resources(machine)) {
    const std::string twice = fmt::format("{}", 2 * parse_number(usual.at_path(key).text()));
    try {
      all.push_back({key, Document::scalar(twice), read_topology(usual, {fmt::format("{}={}", key, twice)})});
    } catch (const InputError&) {
      continue;  // There is no such machine.
    }
  }
  return all;
}

WhatIf compare(const Row& usual, const Doubling& doubling, const Row& changed) {
  WhatIf answer{.key = doubling.key,
                .value = doubling.value,
                .added_area_mm2 = area_mm2(doubling.machine).total() - area_mm2(usual.machine.value()).total(),
                .added_cost_usd = cost_usd(doubling.machine).total() - cost_usd(*usual.machine).total(),
                .error = changed.error};
  if (!changed.ok()) return answer;
  answer.latency = changed.result.value().latency;
  const double before = usual.result.value().latency_ns();
  answer.speedup = answer.latency > Duration::zero() ? before / to_ns(answer.latency) : 1;
  answer.added_energy_pj = changed.energy_pj().total() - usual.energy_pj().total();
  for (const NamedValue& param : changed.params) {
    if (param.value != usual.param(param.name)) answer.params.push_back(param);
  }
  return answer;
}

}  // namespace kernbench
