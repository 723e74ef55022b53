#include "kernbench/analysis/counters.hpp"

namespace kernbench {
namespace {

[[gnu::cold, gnu::noinline]] void make_room(std::vector<Bytes>& totals, std::size_t owner) { totals.resize(owner + 1); }

}  // namespace

void Counts::add(const Op& op) {
  ++ops[op.type];
  switch (op.type) {
    case OpType::dma_read: {
      const std::size_t owner = op.in[0].owner;
      if (owner >= hbm_read_by_owner.size()) make_room(hbm_read_by_owner, owner);
      const Bytes bytes = op.bytes();
      hbm_read_by_owner[owner] += bytes;
      hbm_read += bytes;
      break;
    }
    case OpType::dma_write: hbm_write += op.bytes(); break;
    case OpType::ipcq_copy: ipcq_sent += op.bytes(); break;
    case OpType::ipcq_recv: ipcq_received += op.bytes(); break;
    default: flops += op.flops();
  }
}

}  // namespace kernbench
