#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernbench/base/units.hpp"
#include "kernbench/config/technology.hpp"

namespace kernbench {

/// A PE's global index: `(sip * cubes + cube) * pes + pe`.
using PeId = Index;

struct PeLocation {
  Index sip = 0;
  Index cube = 0;
  Index pe = 0;

  bool operator==(const PeLocation&) const = default;
};

// The widths of a physical address's fields.
inline constexpr Index most_sips = 512;
inline constexpr Index most_cubes_in_a_sip = 256;
inline constexpr Index most_pes_in_a_cube = 256;
inline constexpr Bytes largest_slice = 128 * gib;

/// Numbered row by row from the north-west.
struct Grid {
  Index rows = 1;
  Index cols = 1;

  [[nodiscard]] Index size() const { return rows * cols; }
  bool operator==(const Grid&) const = default;
};

struct LinkConfig {
  double bandwidth_gb_s = 1;
  double latency_ns = 0;
};

/// One link, both ways, that differs from the others of its level.
struct LinkChange {
  /// The routers at its ends, by their PEs' names. One may be `switch` or `rack_switch`.
  std::string from;
  std::string to;
  std::optional<double> bandwidth_gb_s{};
  std::optional<double> latency_ns{};
};

struct HostConfig {
  double launch_ns = 0;
};

/// How SIPs are joined. `switched` is spelled `switch` in YAML.
enum class SystemNetwork : std::uint8_t { ring, torus, switched };

/// `system.network` joins the SIPs of a rack. A switch joins the racks, with one link up and one down for each SIP.
struct RackConfig {
  /// With 0, all are in one rack. The last rack may have fewer.
  Index sips = 0;
  LinkConfig link{50, 2000};
};

struct SystemConfig {
  Index sips = 4;
  SystemNetwork network = SystemNetwork::ring;
  LinkConfig link{32, 500};
  RackConfig rack{};
};

struct SipConfig {
  Grid cubes{4, 4};
  LinkConfig link{128, 8};
};

/// Where a slice joins the network: at its PE's router, or behind that PE's port, as a core's local memory does.
enum class HbmAttachment : std::uint8_t { router, pe };

struct HbmConfig {
  double capacity_gib = 48;
  double bandwidth_gb_s = 1024;
  double latency_ns = 100;
  Bytes burst_bytes = 64;
  HbmAttachment attached_to = HbmAttachment::router;
};

/// A memory that the PEs of a cube share, in equal banks. Every cube has one.
struct MemoryConfig {
  std::string name;
  double capacity_gib = 0;
  double bandwidth_gb_s = 0;
  double latency_ns = 0;
  /// The PEs of the cube at whose routers the banks are. Empty means all.
  std::vector<Index> at{};
  /// So many bytes lie in one bank, and the next in the next.
  Bytes interleave_bytes = 4096;
  /// These change no time. Left out, a small memory is priced as SRAM on the die, and a large one as HBM beside it.
  std::optional<bool> on_die{};
  std::optional<double> pj_per_byte{};
  std::optional<double> usd_per_gb{};

  [[nodiscard]] bool is_on_die() const { return on_die.value_or(capacity_gib < 1); }
  [[nodiscard]] Bytes capacity() const { return static_cast<Bytes>(capacity_gib * gib); }
};

inline constexpr std::size_t most_memories = 16;

/// A position in `cube.memories`, or `local_memory`.
using MemoryId = Index;
/// The PEs' own HBM slices, which are called `local`.
inline constexpr MemoryId local_memory = -1;

/// How a cube's routers are joined.
enum class CubeNetwork : std::uint8_t { mesh, one_way_torus };

struct CubeConfig {
  Grid pes{2, 4};
  CubeNetwork network = CubeNetwork::mesh;
  /// Parallel copies of the network, each with its own port at every PE. Even ones route along the row first (on a
  /// torus: east, then south); odd ones along the column first (north, then west).
  Index nocs = 1;
  LinkConfig link{256, 2};
  HbmConfig hbm{};
  /// Whether routers copy a flow onto several links. Otherwise a multicast is forwarded from PE to PE.
  bool multicast = false;
  std::vector<MemoryConfig> memories{};
  /// With `multicast`: the most that a PE takes in from multicasts on one network, if that is less than its port's
  /// rate.
  double multicast_gb_s = 1e9;
  /// With `multicast`: the network of a kernel's multicast among the PEs of one row of a cube.
  Index row_multicast_noc = 0;
};

struct CpuConfig {
  Index issue_cycles = 2;
};

struct DmaConfig {
  Index setup_cycles = 8;
  Index queue_depth = 8;
  Index streams = 1;
};

struct TcmConfig {
  Index scratch_kib = 1024;
  double read_gb_s = 1024;
  double write_gb_s = 1024;
};

struct GemmConfig {
  Index rows = 32;
  Index cols = 32;
  Index depth = 4;
  Index fold_cycles = 2;
  /// The most of K that one fold takes in. With 0, there is no limit.
  Index fold_k = 0;

  /// How often a block of output pays `fold_cycles`.
  [[nodiscard]] Index folds_along(Index k) const { return fold_k > 0 && k > fold_k ? ceil_div(k, fold_k) : 1; }
};

struct TileSize {
  Index m = 32;
  Index k = 64;
  Index n = 32;
};

struct SchedulerConfig {
  TileSize tile{};
  Index tiles_in_flight = 8;
};

struct MathConfig {
  Index lanes = 256;
  Index setup_cycles = 4;
  Index transcendental_cycles = 4;
};

struct IpcqConfig {
  Index slots = 4;
  Index slot_kib = 64;
  Index setup_cycles = 8;
};

/// Whether the GEMM array's figures describe the machine. With `none`, matrix products are refused.
enum class Compute : std::uint8_t { modelled, none };

struct PeConfig {
  double clock_ghz = 1;
  double port_gb_s = 256;
  CpuConfig cpu{};
  DmaConfig dma{};
  TcmConfig tcm{};
  GemmConfig gemm{};
  SchedulerConfig scheduler{};
  MathConfig math{};
  IpcqConfig ipcq{};
  Compute compute = Compute::modelled;
};

/// The machine, with the keys of `topology.yaml`. A default-constructed one is the default machine.
struct Topology {
  HostConfig host{};
  SystemConfig system{};
  SipConfig sip{};
  CubeConfig cube{};
  PeConfig pe{};
  EnergyConfig energy{};
  AreaConfig area{};
  CostConfig cost{};
  std::vector<LinkChange> links{};

  [[nodiscard]] Index pes_per_cube() const { return cube.pes.size(); }
  [[nodiscard]] Index cubes_per_sip() const { return sip.cubes.size(); }
  [[nodiscard]] Index cube_count() const { return system.sips * cubes_per_sip(); }
  [[nodiscard]] Index pe_count() const { return cube_count() * pes_per_cube(); }

  [[nodiscard]] PeId pe_id(PeLocation at) const {
    return (at.sip * cubes_per_sip() + at.cube) * pes_per_cube() + at.pe;
  }
  [[nodiscard]] PeLocation locate(PeId id) const {
    const Index global_cube = id / pes_per_cube();
    return {global_cube / cubes_per_sip(), global_cube % cubes_per_sip(), id % pes_per_cube()};
  }

  [[nodiscard]] Index sips_per_rack() const {
    return system.rack.sips > 0 && system.rack.sips < system.sips ? system.rack.sips : system.sips;
  }
  [[nodiscard]] Index rack_count() const { return ceil_div(system.sips, sips_per_rack()); }
  [[nodiscard]] Index rack_of(PeId id) const { return locate(id).sip / sips_per_rack(); }
  /// The squarest grid of a rack's SIPs for a torus, with no more rows than columns; otherwise one row.
  [[nodiscard]] Grid sip_grid(Index rack = 0) const;

  /// Takes `local` too. Throws InputError.
  [[nodiscard]] MemoryId memory_named(std::string_view name) const;
  [[nodiscard]] Index bank_count(MemoryId memory) const;
  /// The PE of a cube at whose router a bank is.
  [[nodiscard]] Index bank_router(MemoryId memory, Index bank) const;
  /// Addresses that differ by a multiple of this take the same time to reach: a burst, or a turn through all the banks.
  [[nodiscard]] Bytes stripe_bytes(MemoryId memory) const;

  [[nodiscard]] Bytes slice_bytes() const { return static_cast<Bytes>(cube.hbm.capacity_gib * gib) / pes_per_cube(); }
  [[nodiscard]] Bytes capacity(MemoryId id) const {
    return id == local_memory ? slice_bytes() : cube.memories[id].capacity();
  }
  [[nodiscard]] double slice_gb_s() const { return cube.hbm.bandwidth_gb_s / static_cast<double>(pes_per_cube()); }
  [[nodiscard]] Bytes scratch_bytes() const { return pe.tcm.scratch_kib * kib; }

  /// Whether `cube.multicast_gb_s` can hold anything up.
  [[nodiscard]] bool limits_multicast() const { return cube.multicast && cube.multicast_gb_s < pe.port_gb_s; }

  /// The least time in which a kernel can read and write these bytes of its PE's own slice: the floor for a roofline.
  /// They share the slice, and each direction has its side of the one port that kernels use. A slice behind the port
  /// sends every byte through both sides.
  [[nodiscard]] double own_slice_ns(double bytes_read, double bytes_written) const;

  /// "sip0.cube3.pe5".
  [[nodiscard]] std::string pe_name(PeId id) const;
  /// Takes a PE's name, or that of one of its components. Throws InputError.
  [[nodiscard]] PeId pe_named(const std::string& name) const;
  /// Throws InputError unless the machine has that PE.
  void require_pe(PeId id) const;
  /// Throws InputError if the machine models no compute. `work`, such as "attention", multiplies matrices.
  void require_compute(std::string_view work) const;
};

/// For the floors and forecasts of kernels whose operands lie in `memories`: this machine, but with slices that give
/// each of `sharers` PEs of a cube its part of all those memories' rates, at their longest latency. Throws InputError.
Topology with_slices_like(Topology topology, const std::vector<std::string>& memories, Index sharers);

inline Topology default_topology() { return {}; }

/// Throws InputError, naming the key, for a value out of range. A Context calls it.
void validate(const Topology& topology);

}  // namespace kernbench
