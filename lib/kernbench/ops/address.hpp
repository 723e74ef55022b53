#pragma once

#include <compare>
#include <cstdint>

#include "kernbench/config/topology.hpp"

namespace kernbench {

/// Where a View's elements are. `hbm` is all that DMA reaches: the slices and the shared memories. A `constant` is one
/// number, carried in the View itself.
enum class Space : std::uint8_t { none, hbm, tcm, constant };

/// A byte of one PE's HBM slice or TCM: rack (2 bits), SIP (9), cube (8), PE (8) and offset (37), high to low.
/// SIPs are numbered through all racks, so a PE's rack field is 0. With 3 there, it is a byte of one of a cube's shared
/// memories, whose number takes the place of the PE.
class PhysAddr {
 public:
  static constexpr Index max_racks = 4;
  static constexpr Index max_sips = most_sips;
  static constexpr Index max_cubes = most_cubes_in_a_sip;
  static constexpr Index max_pes = most_pes_in_a_cube;
  static constexpr Bytes max_offset = largest_slice;

  constexpr PhysAddr() = default;
  /// Throws InputError for a field that does not fit.
  PhysAddr(PeLocation at, Bytes offset, Index rack = 0);

  /// In the slice of the PE `at`, or in a shared memory of its cube.
  static PhysAddr in(MemoryId memory, PeLocation at, Bytes offset) {
    return memory == local_memory ? PhysAddr{at, offset} : PhysAddr{{at.sip, at.cube, memory}, offset, shared_mark};
  }

  static constexpr PhysAddr decode(std::uint64_t bits) {
    PhysAddr address;
    address.bits_ = bits;
    return address;
  }
  [[nodiscard]] constexpr std::uint64_t encode() const { return bits_; }

  [[nodiscard]] constexpr Bytes offset() const { return field(1, max_offset); }
  [[nodiscard]] constexpr PeLocation location() const {
    return {field(sip_unit, max_sips), field(cube_unit, max_cubes), field(pe_unit, max_pes)};
  }
  [[nodiscard]] constexpr Index rack() const { return field(rack_unit, max_racks); }
  [[nodiscard]] constexpr MemoryId memory() const { return rack() == shared_mark ? location().pe : local_memory; }
  /// Offset 0 of the same PE or shared memory.
  [[nodiscard]] constexpr PhysAddr base() const { return decode(bits_ - bits_ % pe_unit); }

  constexpr PhysAddr operator+(Bytes bytes) const { return decode(bits_ + static_cast<std::uint64_t>(bytes)); }
  constexpr auto operator<=>(const PhysAddr&) const = default;

 private:
  static constexpr Index shared_mark = max_racks - 1;
  static constexpr std::uint64_t pe_unit = max_offset;
  static constexpr std::uint64_t cube_unit = pe_unit * max_pes;
  static constexpr std::uint64_t sip_unit = cube_unit * max_cubes;
  static constexpr std::uint64_t rack_unit = sip_unit * max_sips;

  [[nodiscard]] constexpr Index field(std::uint64_t unit, std::uint64_t limit) const {
    return static_cast<Index>(bits_ / unit % limit);
  }

  std::uint64_t bits_ = 0;
};

}  // namespace kernbench
