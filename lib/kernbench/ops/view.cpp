#include "kernbench/ops/view.hpp"

#include <fmt/format.h>

namespace kernbench {
namespace {

/// Whether `[first, first + length)`, measured from the start of `runs`, meets one of them.
bool meets(const Runs& runs, Bytes first, Bytes length) {
  // The runs rise in address, so only the last that starts before the interval's end can reach into it.
  const Bytes last = first + length - 1;
  if (last < 0) return false;
  const Bytes repeat =
      runs.repeats > 1 ? std::min(last / runs.repeat_stride, runs.repeats - 1) * runs.repeat_stride : 0;
  const Bytes run = runs.count > 1 ? std::min((last - repeat) / runs.stride, runs.count - 1) * runs.stride : 0;
  return repeat + run + runs.length > first;
}

}  // namespace

Runs runs_of(const View& view) {
  if (view.size() == 0) return {};
  View flat = view.distinct();
  if (flat.cols == 1 || (flat.rows > 1 && flat.row_stride < flat.col_stride)) flat = flat.transposed();
  const Bytes element = size_of(flat.dtype);
  if (flat.is_dense()) return {flat.bytes(), 1, 0, 1, 0};
  if (flat.col_stride == 1) return {flat.cols * element, flat.rows, flat.row_stride * element, 1, 0};
  return {element, flat.cols, flat.col_stride * element, flat.rows, flat.row_stride * element};
}

std::string shared_memory_name(const Topology& topology, PhysAddr address) {
  const PeLocation at = address.location();
  return fmt::format("sip{}.cube{}.{}", at.sip, at.cube, topology.cube.memories[address.memory()].name);
}

void require_inside(const Topology& topology, Space space, PhysAddr address, Bytes bytes) {
  const PeLocation at = address.location();
  const MemoryId memory = address.memory();
  const bool shared = space == Space::hbm && memory != local_memory && memory < std::ssize(topology.cube.memories);
  if (at.sip >= topology.system.sips || at.cube >= topology.cubes_per_sip() ||
      (!shared && (address.rack() != 0 || at.pe >= topology.pes_per_cube()))) {
    throw InputError(fmt::format("address {:#x} is in rack {}, sip{}.cube{}.pe{}, which this machine does not have",
                                 address.encode(), address.rack(), at.sip, at.cube, at.pe));
  }
  const Bytes capacity = space == Space::hbm ? topology.capacity(memory) : topology.scratch_bytes();
  if (bytes >= 0 && bytes <= capacity - address.offset()) return;
  const std::string place = shared ? shared_memory_name(topology, address)
                                   : fmt::format("the {} of {}", space == Space::hbm ? "HBM slice" : "TCM",
                                                 topology.pe_name(topology.pe_id(at)));
  throw InputError(
      fmt::format("{} bytes from offset {} lie outside {}, which holds {}", bytes, address.offset(), place, capacity));
}

bool overlap(const View& a, const View& b) {
  if (a.space != b.space || (a.space != Space::hbm && a.space != Space::tcm)) return false;
  if (a.size() == 0 || b.size() == 0) return false;
  if (a.address + a.extent() <= b.address || b.address + b.extent() <= a.address) return false;
  Runs few = runs_of(a);
  Runs many = runs_of(b);
  Bytes distance = a.address.offset() - b.address.offset();
  if (few.count * few.repeats > many.count * many.repeats) {
    std::swap(few, many);
    distance = -distance;
  }
  bool found = false;
  few.for_each([&](Bytes offset) { found = found || meets(many, distance + offset, few.length); });
  return found;
}

bool coincide(const View& a, const View& b) {
  return a.space == b.space && a.address == b.address && a.rows == b.rows && a.cols == b.cols &&
         size_of(a.dtype) == size_of(b.dtype) && (a.rows <= 1 || a.row_stride == b.row_stride) &&
         (a.cols <= 1 || a.col_stride == b.col_stride);
}

}  // namespace kernbench
