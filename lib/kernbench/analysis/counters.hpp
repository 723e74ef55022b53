#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "kernbench/base/enum_array.hpp"
#include "kernbench/ops/link_usage.hpp"
#include "kernbench/ops/observer.hpp"

namespace kernbench {

// What is counted of operations. One line here gives a total its member of Counts, its counting, its sums over
// launches, its reuse and its estimate, and with a key its field in result files.
//
// X(name, key, which operations, what each adds)
// The expressions are in the Op `op`, its `type` and its `bytes`. Only counters.cpp expands them, and has the helpers
// that they call.
// clang-format off
#define KERNBENCH_COUNTERS(X)                                                                                        \
  /* Of the PEs' slices, and not of shared memories. */                                                              \
  X(hbm_read,             "bytes.hbm_read",  type == dma_read && in_slice(op.in[0]), bytes)                          \
  X(hbm_write,            "bytes.hbm_write", type == dma_write && in_slice(op.out),  bytes)                          \
  /* A multicast counts once for each receiver. */                                                                   \
  X(ipcq_sent,            "bytes.ipcq",      type == ipcq_copy || type == dma_read,  bytes * op.receivers())         \
  X(ipcq_received,        "",                type == ipcq_recv,                      bytes)                          \
  /* Of matrix products, and their multiply-adds by the wider operand. */                                            \
  X(flops,                "flops",           type == gemm,                           op.flops())                     \
  X(macs_8_bit,           "",                type == gemm && widest_factor(op) == 1, op.flops() / 2)                 \
  X(macs_16_bit,          "",                type == gemm && widest_factor(op) == 2, op.flops() / 2)                 \
  X(macs_32_bit,          "",                type == gemm && widest_factor(op) == 4, op.flops() / 2)                 \
  /* The math engine's, for each element. */                                                                         \
  X(plain_steps,          "",                type == math, math_elements(op) * info_of(op.math).plain)               \
  X(transcendental_steps, "",                type == math, math_elements(op) * info_of(op.math).transcendental)      \
  /* Read from scratch or written to it, by any engine. */                                                           \
  X(tcm_bytes,            "",                type != gemm, scratch_traffic(op, bytes))
// clang-format on

/// The payload read from one of `cube.memories` and written to it, in all cubes.
struct MemoryTraffic {
  Bytes read = 0;
  Bytes written = 0;

  bool operator==(const MemoryTraffic&) const = default;
};

/// Totals over the operations of a launch. Bytes are payload, except on links and in bursts.
struct Counts {
  EnumArray<OpType, Index, all_op_types.size()> ops{};
#define KERNBENCH_MEMBER(name, ...) Index name = 0;
  KERNBENCH_COUNTERS(KERNBENCH_MEMBER)
#undef KERNBENCH_MEMBER
  /// Bytes on the wire, summed over the links of each kind. A multicast counts once on each link of its tree, and a
  /// crossing of a switch is two links.
  Bytes cube_link = 0;
  Bytes sip_link = 0;
  Bytes system_link = 0;
  Bytes rack_link = 0;
  /// The bytes of every burst that was read or written: in the slices, and in each of `cube.memories`.
  Bytes hbm_bursts = 0;
  std::array<Bytes, most_memories> memory_bursts{};

  /// Each of KERNBENCH_COUNTERS, with its key.
#define KERNBENCH_ENTRY(name, key, ...) std::pair{&Counts::name, std::string_view{key}},
  static constexpr std::array of_operations{KERNBENCH_COUNTERS(KERNBENCH_ENTRY)};
#undef KERNBENCH_ENTRY
  static constexpr std::array links{&Counts::cube_link, &Counts::sip_link, &Counts::system_link, &Counts::rack_link};

  /// Calls `visit(number)` for each number above, where `number(counts)` is a reference to it in any Counts.
  template <class Visit>
  static void for_each_number(Visit visit) {
    for (const OpType type : all_op_types) visit([type](auto& counts) -> auto& { return counts.ops[type]; });
    for (const auto& total : of_operations) visit([&total](auto& counts) -> auto& { return counts.*total.first; });
    visit([](auto& counts) -> auto& { return counts.hbm_bursts; });
    for (const auto link : links) visit([link](auto& counts) -> auto& { return counts.*link; });
    for (std::size_t i = 0; i < most_memories; ++i)
      visit([i](auto& counts) -> auto& { return counts.memory_bursts[i]; });
  }

  [[nodiscard]] Index all_ops() const { return std::accumulate(ops.values.begin(), ops.values.end(), Index{0}); }
  void add_carried(const LinkUsage& link);
  Counts& operator+=(const Counts& more);
  bool operator==(const Counts&) const = default;
};

/// Counts the operations that it is shown.
struct Counter {
  Counts totals;
  /// Each once, however many `times` it counts.
  Index shown = 0;
  /// Indexed by `View::owner`.
  std::vector<Bytes> hbm_read_by_owner;
  /// Indexed by MemoryId.
  std::vector<MemoryTraffic> by_memory;

  void add(const Op& op, Index times);
};

}  // namespace kernbench
