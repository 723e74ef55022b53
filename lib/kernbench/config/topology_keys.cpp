#include "kernbench/config/topology_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernbench/base/names.hpp"
#include "kernbench/config/links.hpp"

namespace kernbench {
namespace {

constexpr Index most_pes = 262'144;

// Far beyond any real part, and small enough that a count of cycles or bursts for the largest tile fits in 64 bits.
constexpr Bounds any_cycles{0, 1e6};
constexpr Bounds any_count{1, 65'536};
constexpr Bounds any_kib{1, 16 * mib};
constexpr Bounds any_tile{1, mib};
constexpr Bounds any_gb_s{0.001, 1e9};
constexpr Bounds any_ns{0, 1e9};
constexpr Bounds any_price{0, 1e6};

/// Takes a copy, since the tables bind fields for writing. Messages start with `prefix` and the key's path.
template <class Part>
void require_in_bounds(Part part, std::string_view prefix) {
  for (const detail::BoundKey& key : detail::keys_of(part)) {
    const auto check = [&]<class Field>(const Field* field) {
      if constexpr (std::is_enum_v<Field>) {
        Bounds{0, static_cast<double>(detail::spellings(*field).size() - 1)}.require(static_cast<double>(*field));
      } else if constexpr (std::is_arithmetic_v<Field>) {
        key.bounds.require(static_cast<double>(*field));
      } else if constexpr (std::is_same_v<Field, std::optional<double>>) {
        if (*field) key.bounds.require(**field);
      }
    };
    try {
      std::visit(check, key.field);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}{}: {}", prefix, key.path, error.what()));
    }
  }
}

void require_grid(std::string_view path, Grid grid, Index most, std::string_view what) {
  if (grid.size() <= most) return;
  throw InputError(fmt::format("{}: {} x {} is more than the limit of {} {}", path, grid.rows, grid.cols, most, what));
}

void validate_memory(const MemoryConfig& memory, Index pes) {
  const std::string path = "cube.memories." + memory.name;
  if (memory.capacity_gib == 0 || memory.bandwidth_gb_s == 0)
    throw InputError(path + ": a memory needs capacity_gib and bandwidth_gb_s");
  require_in_bounds(memory, path + ".");
  std::set<Index> routers;
  for (const Index pe : memory.at) {
    if (pe < 0 || pe >= pes) throw InputError(fmt::format("{}.at: a cube has PEs 0 to {}, not {}", path, pes - 1, pe));
    if (!routers.insert(pe).second) throw InputError(fmt::format("{}.at: PE {} is listed twice", path, pe));
  }
}

}  // namespace

std::vector<detail::BoundKey> detail::keys_of(Topology& topology) {
  auto& [host, system, sip, cube, pe, energy, area, cost, links] = topology;
  // clang-format off
  return {
    {"host.launch_ns", &host.launch_ns, any_ns, "Added to every launch"},

    {"system.sips", &system.sips, {1, most_sips}, "SIPs (packages) in the system"},
    {"system.network", &system.network, {}, "How SIPs are joined"},
    {"system.link.bandwidth_gb_s", &system.link.bandwidth_gb_s, any_gb_s, "From a cube to its twin in the next SIP"},
    {"system.link.latency_ns", &system.link.latency_ns, any_ns, "One hop between SIPs, or one crossing of the switch"},
    {"system.rack.sips", &system.rack.sips, {0, most_sips}, "SIPs in a rack; with 0, all are in one"},
    {"system.rack.link.bandwidth_gb_s", &system.rack.link.bandwidth_gb_s, any_gb_s, "From a SIP to the switch between racks"},
    {"system.rack.link.latency_ns", &system.rack.link.latency_ns, any_ns, "One crossing of that switch"},

    {"sip.cubes.rows", &sip.cubes.rows, {1, most_cubes_in_a_sip}, "Rows of cubes (chiplets) in a SIP"},
    {"sip.cubes.cols", &sip.cubes.cols, {1, most_cubes_in_a_sip}, "Columns of cubes in a SIP"},
    {"sip.link.bandwidth_gb_s", &sip.link.bandwidth_gb_s, any_gb_s, "Between facing routers of two cubes"},
    {"sip.link.latency_ns", &sip.link.latency_ns, any_ns, "One hop across a cube border"},

    {"cube.pes.rows", &cube.pes.rows, {1, most_pes_in_a_cube}, "Rows of PEs in a cube"},
    {"cube.pes.cols", &cube.pes.cols, {1, most_pes_in_a_cube}, "Columns of PEs in a cube"},
    {"cube.network", &cube.network, {}, "How a cube's routers are joined"},
    {"cube.nocs", &cube.nocs, {1, 8}, "Parallel copies of that network, each with a port at every PE"},
    {"cube.multicast", &cube.multicast, {}, "Whether routers copy one flow onto several links"},
    {"cube.multicast_gb_s", &cube.multicast_gb_s, any_gb_s, "The most that a PE takes in from such flows, on each network"},
    {"cube.row_multicast_noc", &cube.row_multicast_noc, {0, 7}, "The network for a kernel's such flows within one row of a cube"},
    {"cube.link.bandwidth_gb_s", &cube.link.bandwidth_gb_s, any_gb_s, "Between neighbouring routers"},
    {"cube.link.latency_ns", &cube.link.latency_ns, any_ns, "One hop inside a cube"},
    {"cube.hbm.capacity_gib", &cube.hbm.capacity_gib, {0.000001, 32'768}, "The cube's stack, split evenly over its PEs"},
    {"cube.hbm.bandwidth_gb_s", &cube.hbm.bandwidth_gb_s, any_gb_s, "Split evenly too; reads and writes share it"},
    {"cube.hbm.latency_ns", &cube.hbm.latency_ns, any_ns, "Paid once by each read or write"},
    {"cube.hbm.burst_bytes", &cube.hbm.burst_bytes, any_count, "A transfer is timed by the bursts that it touches"},
    {"cube.hbm.attached_to", &cube.hbm.attached_to, {}, "A slice joins its PE's router, or sits behind the PE's port"},
    {"cube.memories", &cube.memories},

    {"pe.compute", &pe.compute, {}, "With none, the machine models communication only, and refuses matrix products"},
    {"pe.clock_ghz", &pe.clock_ghz, {0.001, 1000}, "Sets the length of every cycle below"},
    {"pe.port_gb_s", &pe.port_gb_s, any_gb_s, "Between the PE and its router"},
    {"pe.cpu.issue_cycles", &pe.cpu.issue_cycles, any_cycles, "To issue one command"},
    {"pe.dma.setup_cycles", &pe.dma.setup_cycles, any_cycles, "For each transfer, one at a time"},
    {"pe.dma.queue_depth", &pe.dma.queue_depth, any_count, "Transfers under way at once, in each direction"},
    {"pe.dma.streams", &pe.dma.streams, any_count, "How many of those move data at once, oldest first"},
    {"pe.tcm.scratch_kib", &pe.tcm.scratch_kib, any_kib, "Room for a kernel's tiles"},
    {"pe.tcm.read_gb_s", &pe.tcm.read_gb_s, any_gb_s, "Feeds the GEMM array"},
    {"pe.tcm.write_gb_s", &pe.tcm.write_gb_s, any_gb_s, "Stores the array's output, and copies received messages"},
    {"pe.gemm.rows", &pe.gemm.rows, any_count, "Rows of the GEMM array"},
    {"pe.gemm.cols", &pe.gemm.cols, any_count, "Columns of the GEMM array"},
    {"pe.gemm.depth", &pe.gemm.depth, any_count, "16-bit multiply-adds in each cell, each cycle"},
    {"pe.gemm.fold_cycles", &pe.gemm.fold_cycles, any_cycles, "Fill and drain, for each rows x cols block of output"},
    {"pe.gemm.fold_k", &pe.gemm.fold_k, {0, mib}, "They are paid again for each so much of K; with 0, only once"},
    {"pe.scheduler.tile.m", &pe.scheduler.tile.m, any_tile, "Output rows in a tile of a composite command"},
    {"pe.scheduler.tile.k", &pe.scheduler.tile.k, any_tile, "Inner size of such a tile"},
    {"pe.scheduler.tile.n", &pe.scheduler.tile.n, any_tile, "Output columns in such a tile"},
    {"pe.scheduler.tiles_in_flight", &pe.scheduler.tiles_in_flight, any_count, "K tiles under way at once"},
    {"pe.math.lanes", &pe.math.lanes, any_count, "Elements a cycle in the math engine"},
    {"pe.math.setup_cycles", &pe.math.setup_cycles, any_cycles, "For each math command"},
    {"pe.math.transcendental_cycles", &pe.math.transcendental_cycles, {1, 1e6}, "Cost of exp, div, sqrt and the like"},
    {"pe.ipcq.slots", &pe.ipcq.slots, any_count, "Packets that a link's receiver can hold"},
    {"pe.ipcq.slot_kib", &pe.ipcq.slot_kib, any_kib, "The largest packet"},
    {"pe.ipcq.setup_cycles", &pe.ipcq.setup_cycles, any_cycles, "For each message sent"},

    {"energy.mac_pj", &energy.mac_pj, any_price, "A 16-bit multiply-add; a quarter at 8 bits, and four times at 32"},
    {"energy.math_pj", &energy.math_pj, any_price, "One lane of the math engine, for one cycle"},
    {"energy.tcm_pj_per_byte", &energy.tcm_pj_per_byte, any_price, "Reading or writing scratch"},
    {"energy.hbm_pj_per_byte", &energy.hbm_pj_per_byte, any_price, "Reading or writing HBM"},
    {"energy.cube_link_pj_per_byte", &energy.cube_link_pj_per_byte, any_price, "One hop inside a cube"},
    {"energy.sip_link_pj_per_byte", &energy.sip_link_pj_per_byte, any_price, "One hop across a cube border"},
    {"energy.system_link_pj_per_byte", &energy.system_link_pj_per_byte, any_price, "One hop between SIPs"},
    {"energy.rack_link_pj_per_byte", &energy.rack_link_pj_per_byte, any_price, "To or from the switch between racks"},
    {"energy.memory_pj_per_byte", &energy.memory_pj_per_byte, any_price, "Reading or writing a memory on the die"},
    {"energy.static_w_per_mm2", &energy.static_w_per_mm2, any_price, "Drawn by every die, busy or not"},

    {"area.mac_um2", &area.mac_um2, any_price, "A 16-bit multiply-add of the GEMM array"},
    {"area.lane_um2", &area.lane_um2, any_price, "A lane of the math engine"},
    {"area.sram_mm2_per_mib", &area.sram_mm2_per_mib, any_price, "Scratch, and memories on the die"},
    {"area.port_mm2_per_gb_s", &area.port_mm2_per_gb_s, any_price, "A port of a router or of an SRAM"},
    {"area.hbm_phy_mm2_per_gb_s", &area.hbm_phy_mm2_per_gb_s, any_price, "A cube's interface to its HBM"},
    {"area.sip_phy_mm2_per_gb_s", &area.sip_phy_mm2_per_gb_s, any_price, "One end of a link between cubes"},
    {"area.system_phy_mm2_per_gb_s", &area.system_phy_mm2_per_gb_s, any_price, "One end of a link that leaves a SIP"},

    {"cost.wafer_usd", &cost.wafer_usd, any_price, "A processed wafer of 300 mm"},
    {"cost.defects_per_cm2", &cost.defects_per_cm2, {0, 10}, "Sets the dies' yield"},
    {"cost.package_usd_per_mm2", &cost.package_usd_per_mm2, any_price, "A SIP's substrate, by the area of its dies"},
    {"cost.bond_yield", &cost.bond_yield, {0.5, 1}, "The chance that a die is bonded well; a failure loses the SIP"},
    {"cost.hbm_usd_per_gb", &cost.hbm_usd_per_gb, any_price, "For 10^9 bytes of HBM"},

    {"links", &links},
  };
  // clang-format on
}

std::vector<detail::BoundKey> detail::keys_of(MemoryConfig& memory) {
  return {{"capacity_gib", &memory.capacity_gib, {0.000001, static_cast<double>(largest_slice) / gib}},
          {"bandwidth_gb_s", &memory.bandwidth_gb_s, any_gb_s},
          {"latency_ns", &memory.latency_ns, any_ns},
          {"interleave_bytes", &memory.interleave_bytes, {1, gib}},
          {"at", &memory.at, {.min = 0}},
          {"on_die", &memory.on_die},
          {"pj_per_byte", &memory.pj_per_byte, any_price},
          {"usd_per_gb", &memory.usd_per_gb, any_price}};
}

std::vector<detail::BoundKey> detail::keys_of(LinkChange& link) {
  return {{"from", &link.from},
          {"to", &link.to},
          {"bandwidth_gb_s", &link.bandwidth_gb_s, any_gb_s},
          {"latency_ns", &link.latency_ns, any_ns}};
}

void detail::require_memory_names(const std::vector<MemoryConfig>& memories) {
  constexpr std::size_t longest = 32;
  if (memories.size() > most_memories)
    throw InputError(fmt::format("a cube may have at most {} memories", most_memories));
  for (const MemoryConfig& memory : memories) {
    const std::string word = lower_case(memory.name);
    if (word == "local") throw InputError("'local' stands for the PEs' own slices; give the memory another name");
    if (word.empty() || word.size() > longest || word[0] < 'a' || word[0] > 'z' || word == "off" ||
        word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
      throw InputError(
          fmt::format("a memory's name is a letter and up to {} letters, digits, '_' or '-', but not 'off'; got {}",
                      longest - 1, excerpt(memory.name)));
    }
    if (std::ranges::count(memories, memory.name, &MemoryConfig::name) > 1)
      throw InputError("cube.memories: two are named " + memory.name);
  }
}

void validate(const Topology& topology) {
  require_in_bounds(topology, "");
  require_grid("sip.cubes", topology.sip.cubes, most_cubes_in_a_sip, "cubes in a SIP");
  require_grid("cube.pes", topology.cube.pes, most_pes_in_a_cube, "PEs in a cube");
  if (topology.cube.row_multicast_noc >= topology.cube.nocs) {
    throw InputError(
        fmt::format("cube.row_multicast_noc: networks count from 0, so expected less than cube.nocs = {}, got {}",
                    topology.cube.nocs, topology.cube.row_multicast_noc));
  }
  if (topology.pe_count() > most_pes) {
    throw InputError(fmt::format("system.sips x sip.cubes x cube.pes: {} PEs are more than the limit of {}",
                                 topology.pe_count(), most_pes));
  }
  if (topology.slice_bytes() > largest_slice) {
    throw InputError(fmt::format("cube.hbm.capacity_gib: each PE's slice would be {}, more than the limit of {}",
                                 format_bytes(topology.slice_bytes()), format_bytes(largest_slice)));
  }
  detail::require_memory_names(topology.cube.memories);
  for (const MemoryConfig& memory : topology.cube.memories) validate_memory(memory, topology.pes_per_cube());
  for (const LinkChange& link : topology.links) require_in_bounds(link, "links: ");
  changed_links(topology);  // Refuses a link that the machine lacks.
}

}  // namespace kernbench
