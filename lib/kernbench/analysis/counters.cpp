#include "kernbench/analysis/counters.hpp"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>

namespace kernbench {
namespace {

template <class T>
T& grown_to(std::vector<T>& totals, Index position) {
  if (position >= std::ssize(totals)) totals.resize(position + 1);
  return totals[position];
}

bool in_slice(const View& view) { return view.address.memory() == local_memory; }
Bytes widest_factor(const Op& op) { return std::max(size_of(op.in[0].dtype), size_of(op.in[1].dtype)); }
Index math_elements(const Op& op) { return std::max(op.out.size(), op.in[0].size()); }

Bytes scratch_traffic(const Op& op, Bytes bytes) {
  // A composite's fetch and store move the data of its math.
  if (op.type == OpType::math) return op.stage ? 0 : bytes + op.bytes_from_scratch();
  // A raw transfer has no end in scratch.
  const bool raw =
      op.type == OpType::dma_read ? !op.out.present() : op.type == OpType::dma_write && !op.in[0].present();
  return raw ? 0 : bytes;
}

}  // namespace

Counts& Counts::operator+=(const Counts& more) {
  for_each_number([&](auto number) { number(*this) += number(more); });
  return *this;
}

void Counts::add_carried(const LinkUsage& link) {
  const ResourceKind kind = link.kind;
  const Bytes bytes = link.bytes;
  if (kind == ResourceKind::hbm) hbm_bursts += bytes;
  if (kind == ResourceKind::memory) memory_bursts[link.memory] += bytes;
  if (kind == ResourceKind::cube_link) cube_link += bytes;
  if (kind == ResourceKind::sip_link) sip_link += bytes;
  if (kind == ResourceKind::system_link) system_link += bytes;
  if (kind == ResourceKind::rack_link) rack_link += bytes;
}

void Counter::add(const Op& op, Index times) {
  ++shown;
  totals.ops[op.type] += times;
  // A copy for each type keeps only the lines that can count it.
  boost::mp11::mp_with_index<all_op_types.size()>(static_cast<std::size_t>(op.type), [&](auto index) {
    using enum OpType;
    constexpr OpType type = all_op_types[index];
    const Bytes bytes = op.bytes();
#define KERNBENCH_COUNT(name, key, counted, amount) \
  if (counted) totals.name += times * (amount);
    KERNBENCH_COUNTERS(KERNBENCH_COUNT)
#undef KERNBENCH_COUNT
    if (type == dma_read) {
      grown_to(hbm_read_by_owner, op.in[0].owner) += times * bytes;
      if (!in_slice(op.in[0])) grown_to(by_memory, op.in[0].address.memory()).read += times * bytes;
    } else if (type == dma_write && !in_slice(op.out)) {
      grown_to(by_memory, op.out.address.memory()).written += times * bytes;
    }
  });
}

}  // namespace kernbench
