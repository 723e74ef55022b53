#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kernbench/base/source_line.hpp"
#include "kernbench/ops/math_op.hpp"
#include "kernbench/ops/view.hpp"

namespace kernbench {

/// Ids count up from 1 within a Context, and 0 means none.
using CommandId = std::uint64_t;
using StepId = std::uint64_t;
/// A kernel on one PE, or a coroutine that it spawned. 0 is the harness.
using ActorId = std::uint64_t;

enum class Engine : std::uint8_t { pe_cpu, pe_dma, pe_fetch_store, pe_gemm, pe_math, pe_ipcq };

inline constexpr std::array all_engines{Engine::pe_cpu,  Engine::pe_dma,  Engine::pe_fetch_store,
                                        Engine::pe_gemm, Engine::pe_math, Engine::pe_ipcq};

/// What an Op does to memory. Results are rounded to `out`'s type.
enum class OpType : std::uint8_t {
  /// out (TCM) = in[0] (HBM), of one type. With in[1], a row of integers, row i of out is row in[1][i] of in[0].
  /// A harness's raw transfer has no TCM side (`out` is absent) and moves no values.
  /// With `fan_out`, what it reads is also the payload of `message`.
  dma_read,
  /// out (HBM) = in[0] (TCM), of one type. In a raw transfer in[0] is absent.
  dma_write,
  /// Feeds in[0], in[1] and in[2] to the array. It changes no memory.
  fetch,
  /// out = in[0] x in[1] + in[2], if that is present; it may coincide with out. Two integer operands accumulate
  /// exactly in i32, all others in f32.
  gemm,
  /// out = math(in...). Element-wise inputs have out's rows and cols, and may coincide with it. If an operation of
  /// one or two operands has in[2], that is added to the result.
  math,
  /// out = in[0]. Where the two coincide and have one type, it changes nothing.
  store,
  /// Captures in[0], row after row, as the payload of `message`.
  ipcq_copy,
  /// Delivers `message` to out, which has the same type and number of elements.
  ipcq_recv,
  /// The CPU reads in[0].
  read,
};

inline constexpr std::array all_op_types{OpType::dma_read,  OpType::dma_write, OpType::fetch,
                                         OpType::gemm,      OpType::math,      OpType::store,
                                         OpType::ipcq_copy, OpType::ipcq_recv, OpType::read};

/// The record of one finished operation. It takes effect whole, in the order that observers see it.
struct Op {
  OpType type = OpType::math;
  MathOp math = MathOp::copy;
  /// Whether it is a stage of a composite command.
  bool stage = false;
  /// Of a multicast send or load: how many PEs receive `message`. Otherwise 0.
  std::int32_t fan_out = 0;
  PeId pe = 0;
  View out;
  std::array<View, 3> in;

  /// When the kernel called `tl`, when the engine began and when it finished.
  Time issued{};
  Time start{};
  Time end{};

  SourceLine line{"", 0};
  CommandId command = 0;
  ActorId actor = 0;
  /// At both ends of a message: the send's command, and the PE at the other end.
  CommandId message = 0;
  PeId peer = 0;
  /// The Step that finished it, whose parents lead back through all that it waited for. 0 unless an observer wants
  /// detail.
  StepId step = 0;

  /// The payload that it moved; for gemm and math, the result's size.
  [[nodiscard]] Bytes bytes() const {
    return type == OpType::fetch ? bytes_from_scratch() : (out.present() ? out : in[0]).bytes();
  }
  /// Of its operands there. A broadcast one is read once.
  [[nodiscard]] Bytes bytes_from_scratch() const {
    Bytes total = 0;
    for (const View& operand : in) total += operand.space == Space::tcm ? operand.distinct().bytes() : 0;
    return total;
  }
  /// How many `ipcq_recv` will deliver its `message`.
  [[nodiscard]] Index receivers() const { return fan_out > 0 || type != OpType::ipcq_copy ? fan_out : 1; }
  /// Two for each multiply-add of a gemm, and otherwise 0.
  [[nodiscard]] Index flops() const { return type == OpType::gemm ? 2 * out.size() * in[0].cols : 0; }
};

static_assert(std::is_trivially_copyable_v<Op>);

std::string_view name_of(Engine engine);
/// The op log's `op_name`: the enumerator's spelling.
std::string_view name_of(OpType type);
/// The op log's `op_kind`: memory, gemm, math or ipcq.
std::string_view kind_of(OpType type);
/// The op log's `stage_type`, such as DMA_READ; empty outside a composite command.
std::string_view stage_of(const Op& op);
/// The math operation's name for a math Op, and otherwise the type's.
std::string_view label_of(const Op& op);
Engine engine_of(OpType type);

}  // namespace kernbench
