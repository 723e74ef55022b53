#include "kernbench/ops/op.hpp"

namespace kernbench {
namespace {

struct OpTypeInfo {
  std::string_view name;
  std::string_view kind;
  std::string_view stage;
  Engine engine;
};

const OpTypeInfo& type_info(OpType type) {
  static constexpr std::array<OpTypeInfo, all_op_types.size()> table{{
      {"dma_read", "memory", "DMA_READ", Engine::pe_dma},
      {"dma_write", "memory", "DMA_WRITE", Engine::pe_dma},
      {"fetch", "memory", "FETCH", Engine::pe_fetch_store},
      {"gemm", "gemm", "GEMM", Engine::pe_gemm},
      {"math", "math", "MATH", Engine::pe_math},
      {"store", "memory", "STORE", Engine::pe_fetch_store},
      {"ipcq_copy", "ipcq", "", Engine::pe_ipcq},
      {"ipcq_recv", "ipcq", "", Engine::pe_ipcq},
      {"read", "memory", "", Engine::pe_cpu},
  }};
  return table[static_cast<std::size_t>(type)];
}

}  // namespace

std::string_view name_of(Engine engine) {
  static constexpr std::array<std::string_view, all_engines.size()> names{"pe_cpu",  "pe_dma",  "pe_fetch_store",
                                                                          "pe_gemm", "pe_math", "pe_ipcq"};
  return names[static_cast<std::size_t>(engine)];
}

std::string_view name_of(OpType type) { return type_info(type).name; }
std::string_view kind_of(OpType type) { return type_info(type).kind; }
std::string_view stage_of(const Op& op) { return op.stage ? type_info(op.type).stage : ""; }
std::string_view label_of(const Op& op) { return op.type == OpType::math ? info_of(op.math).name : name_of(op.type); }
Engine engine_of(OpType type) { return type_info(type).engine; }

}  // namespace kernbench
