#include "kernbench/runtime/tensor_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "kernbench/base/host.hpp"
#include "kernbench/base/interrupt.hpp"

namespace kernbench::detail {
namespace {

/// Calls `visit(region of the tensor, region of the part)` for each block that `part` holds.
template <class Visit>
void for_each_block(const Part& part, Visit visit) {
  part.rows.for_each_stretch([&](Range rows, Index row) {
    part.cols.for_each_stretch([&](Range cols, Index col) {
      visit(Region{rows, cols}, Region{{row, rows.count}, {col, cols.count}});
    });
  });
}

HostArray values_of_part(const TensorInfo& tensor, const Part& part,
                         const std::function<HostArray(const Region&)>& contents) {
  const Shape shape = tensor.view_of(part).shape();
  if (part.term > 0) return HostArray::zeros(shape, tensor.dtype);
  const auto checked = [&](const Region& region) {
    HostArray values = contents(region);
    const Shape wanted = shape_of(region, shape);
    if (values.size() != wanted.size() || values.dtype() != tensor.dtype) {
      throw InputError(fmt::format("tensor '{}': a region of {} {} was given {} {}", tensor.name, name_of(tensor.dtype),
                                   to_string(wanted), name_of(values.dtype()), to_string(values.shape())));
    }
    values.reshape(wanted);
    return values;
  };
  if (part.rows.contiguous() && part.cols.contiguous()) return checked({part.rows.span(), part.cols.span()});
  HostArray values{shape, tensor.dtype};
  for_each_block(part, [&](Region whole, Region local) { values.set_block(local.rows, local.cols, checked(whole)); });
  return values;
}

/// Makes the bytes from `first` to `end` free if they were taken, and taken if they were free.
void flip(std::vector<Bytes>& gaps, Bytes first, Bytes end) {
  for (const Bytes border : {first, end}) {
    const auto next = std::ranges::lower_bound(gaps, border);
    next != gaps.end() && *next == border ? gaps.erase(next) : gaps.insert(next, border);
  }
}

}  // namespace

Shape shape_of(const Region& region, const Shape& whole) {
  return whole.rank() == 2 ? Shape{region.rows.count, region.cols.count} : Shape{region.rows.count};
}

TensorStore::TensorStore(const Topology& topology)
    : topology_(topology), granule_(std::lcm(topology.cube.hbm.burst_bytes, size_of(DType::f32))) {}

PhysAddr TensorStore::place(const TensorInfo& tensor, MemoryId memory, PeId pe, Bytes bytes) {
  const PeLocation at = topology_.locate(pe);
  const PhysAddr holder = PhysAddr::in(memory, at, 0);
  if (bytes == 0) return holder;
  const bool local = memory == local_memory;
  const Bytes capacity = topology_.capacity(memory);
  auto& gaps = gaps_.try_emplace(holder.encode(), std::initializer_list<Bytes>{0, capacity}).first->second;
  // In the lowest gap that fits, `phase` past a multiple of `alignment`.
  const auto find = [&](Bytes alignment, Bytes phase = 0) -> std::optional<Bytes> {
    for (std::size_t i = 0; i < gaps.size(); i += 2) {
      const Bytes first = phase + round_up(std::max<Bytes>(gaps[i] - phase, 0), alignment);
      if (first + bytes <= gaps[i + 1]) return first;
    }
    return std::nullopt;
  };
  // Large shards start on the host store's page boundaries where they can, which is what lets replicas share pages.
  std::optional<Bytes> first;
  if (local && bytes >= 256 * kib) first = find(std::lcm(granule_, 64 * kib));
  if (local && !first) first = find(granule_);
  if (!local) {
    // PEs that read their shards in step would otherwise all want the same bank at once.
    const Index bank = at.pe * topology_.bank_count(memory) / topology_.pes_per_cube();
    const Bytes phase = bank * topology_.cube.memories[memory].interleave_bytes / granule_ * granule_;
    first = find(std::lcm(granule_, topology_.stripe_bytes(memory)), phase);
  }
  if (first) {
    flip(gaps, *first, std::min(*first + round_up(bytes, granule_), capacity));
    return holder + *first;
  }
  Bytes spare = 0;
  for (std::size_t i = 0; i < gaps.size(); i += 2) spare += gaps[i + 1] - gaps[i];
  const std::string where = local ? "the HBM slice of " + topology_.pe_name(pe) : shared_memory_name(topology_, holder);
  const char* scattered = local ? ", but not in one piece" : ", but not in one piece that starts in its PE's bank";
  throw InputError(fmt::format(
      "tensor '{}' does not fit {}: its shard needs {}, and {} of {} is free{}; split it over more {}, free other "
      "tensors, or raise cube.{}.capacity_gib",
      tensor.name, where, format_bytes(bytes), format_bytes(spare), format_bytes(capacity),
      spare >= bytes ? scattered : "", local ? "PEs" : "cubes",
      local ? "hbm" : "memories." + topology_.cube.memories[memory].name));
}

void TensorStore::give_back(const TensorInfo& tensor) {
  std::set<PhysAddr> shared;
  for (const View& view : tensor.views) {
    if (view.size() == 0 || (view.address.memory() != local_memory && !shared.insert(view.address).second)) continue;
    const Bytes first = view.address.offset();
    const Bytes end = std::min(first + round_up(view.bytes(), granule_), topology_.capacity(view.address.memory()));
    flip(gaps_.at(view.address.base().encode()), first, end);
  }
}

const TensorInfo& TensorStore::allocate(const Shape& shape, DType dtype, const Placement& placement, std::string name) {
  if (name.empty()) name = fmt::format("tensor{}", made_ + 1);
  std::unique_ptr<TensorInfo> tensor{
      new TensorInfo{.name = std::move(name), .dtype = dtype, .sharding = {}, .machine = &topology_}};
  const MemoryId memory = naming_errors("tensor '" + tensor->name + "'", [&] {
    tensor->sharding = placement.resolve(topology_, shape);
    return topology_.memory_named(placement.memory());
  });

  if (spare_owners_.empty()) {
    spare_owners_.push_back(static_cast<std::uint32_t>(entries_.size()));
    entries_.emplace_back();
  }
  const std::uint32_t owner = spare_owners_.back();
  tensor->views.reserve(tensor->sharding.parts().size());
  std::map<std::tuple<Index, Index, Positions, Positions>, PhysAddr> copies;
  try {
    for (const Part& part : tensor->sharding.parts()) {
      View view = View::dense(Space::hbm, {}, shape_of({{0, part.rows.size()}, {0, part.cols.size()}}, shape), dtype);
      if (memory != local_memory && placement.shares_replicas()) {
        const auto [copy, fresh] =
            copies.try_emplace({part.pe / topology_.pes_per_cube(), part.term, part.rows, part.cols});
        if (fresh) copy->second = place(*tensor, memory, part.pe, view.bytes());
        view.address = copy->second;
      } else {
        view.address = place(*tensor, memory, part.pe, view.bytes());
      }
      view.owner = owner;
      tensor->views.push_back(view);
    }
  } catch (const InputError&) {
    give_back(*tensor);
    throw;
  }
  spare_owners_.pop_back();
  ++made_;
  entries_[owner] = {std::move(tensor)};
  return *entries_[owner].tensor;
}

void TensorStore::free(const TensorInfo& tensor) {
  if (tensor.base != nullptr) {
    auto& shown = tensor.base->shown;
    shown.erase(
        std::find_if(shown.begin(), shown.end(), [&](const auto& view) { return view.second.get() == &tensor; }));
    return;
  }
  give_back(tensor);
  const std::uint32_t owner = tensor.views.front().owner;
  host_bytes_ -= entries_[owner].host_bytes;
  entries_[owner] = {};
  spare_owners_.push_back(owner);
}

void TensorStore::fill(const TensorInfo& tensor, const std::function<HostArray(const Region&)>& contents,
                       MemoryStore& memory) {
  const auto replicas = tensor.sharding.replicas();
  double bytes = 0;
  for (const auto& parts : replicas) bytes += static_cast<double>(tensor.view_of(*parts.front()).bytes());
  require_host_memory(host_bytes_ + bytes, fmt::format("the tensors up to '{}'", tensor.name));
  host_bytes_ += entries_[tensor.views.front().owner].host_bytes = bytes;

  for (const auto& parts : replicas) {
    throw_if_interrupted();
    const View& first = tensor.view_of(*parts.front());
    memory.write(Space::hbm, first.address, values_of_part(tensor, *parts.front(), contents));
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const PhysAddr address = tensor.view_of(*parts[i]).address;
      if (address != tensor.view_of(*parts[i - 1]).address) memory.share(first.address, address, first.bytes());
    }
  }
}

HostArray TensorStore::gather(const TensorInfo& tensor, Index replica, const MemoryStore& memory) {
  const Shape& shape = tensor.sharding.shape();
  require_host_memory(static_cast<double>(shape.size() * size_of(tensor.dtype)), "tensor '" + tensor.name + "'");
  const auto replicas = tensor.sharding.replicas();
  const auto read_term = [&](Index term) {
    HostArray values{shape, tensor.dtype};
    for (const auto& parts : replicas) {
      if (parts.front()->term != term) continue;
      if (replica < 0 || replica >= std::ssize(parts)) {
        throw InputError(
            fmt::format("tensor '{}' has replicas 0 to {}, not {}", tensor.name, parts.size() - 1, replica));
      }
      const HostArray held = memory.read(tensor.view_of(*parts[replica]));
      for_each_block(*parts[replica], [&](Region whole, Region local) {
        values.set_block(whole.rows, whole.cols, held.block(local.rows, local.cols));
      });
    }
    return values;
  };
  if (tensor.sharding.terms() == 1) return read_term(0);

  std::vector<double> sums(shape.size());
  for (Index term = 0; term < tensor.sharding.terms(); ++term) {
    const std::vector<double> values = read_term(term).to<double>();
    std::transform(sums.begin(), sums.end(), values.begin(), sums.begin(), std::plus{});
  }
  return HostArray::of(sums, shape, tensor.dtype);
}

std::string TensorStore::name_of(std::uint32_t owner) const { return owner == 0 ? "" : entries_[owner].tensor->name; }

}  // namespace kernbench::detail
