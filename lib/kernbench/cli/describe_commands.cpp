#include <fmt/format.h>

#include <ostream>

#include "kernbench/cli/arguments.hpp"
#include "kernbench/cli/energy_report.hpp"
#include "kernbench/cli/json_target.hpp"
#include "kernbench/cli/table.hpp"
#include "kernbench/config/topology_file.hpp"

namespace kernbench::cli {
namespace {

void describe_panels(std::ostream& out, const Bench& bench) {
  Table panels{{{"panel"}, {"long name"}, {"defaults"}, {"what it does"}}};
  for (const Panel& panel : bench.panels) {
    std::string defaults;
    for (const NamedValue& preset : panel.defaults) {
      defaults += fmt::format("{}{}={}", defaults.empty() ? "" : " ", preset.name, to_text(preset.value));
    }
    panels.add({panel.name, panel.long_name, defaults, panel.summary});
  }
  panels.print(out << '\n');
}

void describe_bench(std::ostream& out, const Bench& bench) {
  out << bench.name << (bench.long_name.empty() ? "" : " (" + bench.long_name + ")") << ": " << bench.summary << '\n';
  describe_panels(out, bench);

  Table params{{{"parameter"}, {"default"}, {"values"}, {"meaning"}}};
  for (const Param& param : bench.params) {
    const Default& fallback = param.fallback;
    params.add(
        {param.name, fallback.rule.empty() ? to_text(fallback.value) : fallback.rule, param.accepted(), param.help});
  }
  if (!bench.params.empty()) params.print(out << '\n');

  Table files{{{"file"}, {"meaning"}}};
  const auto add_files = [&](const char* flag, const std::vector<BenchFile>& declared) {
    for (const BenchFile& file : declared) {
      files.add({fmt::format("{} {}=FILE{}", flag, file.name, file.tensor ? ".npy" : ""), file.help});
    }
  };
  add_files("--input", bench.inputs);
  add_files("--output", bench.outputs);
  if (bench.read_model) files.add({"--model MODEL", "a Hugging Face config.json, its folder, or a built-in name"});
  if (!bench.inputs.empty() || !bench.outputs.empty() || bench.read_model) files.print(out << '\n');
}

/// As comments, so that the whole output is a topology file.
void describe_peaks(std::ostream& out, const Topology& machine) {
  const CostModel costs{machine};
  Table table{{{"peak"}, {"PE", true}, {"cube", true}, {"SIP", true}, {"system", true}}};
  const auto add = [&](const std::string& what, double of_one_pe) {
    std::vector<std::string> cells{what};
    for (const Index pes :
         {Index{1}, machine.pes_per_cube(), machine.pes_per_cube() * machine.cubes_per_sip(), machine.pe_count()}) {
      cells.push_back(fmt::format("{:.7g}", of_one_pe * static_cast<double>(pes)));
    }
    table.add(std::move(cells));
  };
  add("PEs", 1);
  if (machine.pe.compute == Compute::modelled) {
    for (const DType dtype : {DType::i8, DType::f16, DType::f32}) {
      add(fmt::format("GEMM, {} bits (TFLOP/s)", 8 * size_of(dtype)), costs.peak_flops_per_ns(dtype) / 1000);
    }
  }
  add("HBM bandwidth (GB/s)", machine.slice_gb_s());
  add("HBM capacity (GiB)", static_cast<double>(machine.slice_bytes()) / gib);
  for (const MemoryConfig& memory : machine.cube.memories) {
    const auto pes = static_cast<double>(machine.pes_per_cube());
    add(memory.name + " bandwidth (GB/s)", memory.bandwidth_gb_s / pes);
    add(memory.name + " capacity (GiB)", memory.capacity_gib / pes);
  }
  add("scratch (MiB)", static_cast<double>(machine.scratch_bytes()) / mib);
  table.print(out << '\n', "# ");
}

}  // namespace

int list_command(const BenchRegistry& benches, const Arguments& args, const Console& console) {
  if (!args.bench.empty()) {
    describe_bench(console.out, benches.at(args.bench));
    return exit_done;
  }
  Table table{{{"bench"}, {"long name"}, {"what it does"}}};
  for (const auto& entry : benches) table.add({entry.name, entry.value.long_name, entry.value.summary});
  table.print(console.out);
  return exit_done;
}

int topology_command(const BenchRegistry& /*benches*/, const Arguments& args, const Console& console) {
  const Topology machine = load_topology(args.topology, args.sets);
  JsonTarget json{args.json, console.out};
  json.write([&](std::ostream& out) { out << to_json(to_document(machine)) << '\n'; });
  if (json.replaces_text()) return exit_done;

  if (args.list_keys) {
    Table table{{{"key"}, {"values"}, {"meaning"}}};
    for (const TopologyKey& key : topology_keys()) table.add({key.path, key.values, key.meaning});
    table.print(console.out);
  } else {
    console.out << to_yaml(to_document(machine));
    describe_peaks(console.out, machine);
    print_price(console.out, machine);
  }
  return exit_done;
}

}  // namespace kernbench::cli
