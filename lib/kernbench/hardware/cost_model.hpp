#pragma once

#include "kernbench/base/dtype.hpp"
#include "kernbench/config/topology.hpp"
#include "kernbench/ops/math_op.hpp"

namespace kernbench {

struct GemmShape {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  /// Of the wider operand.
  Bytes element_bytes = 2;
};

/// How long a PE's engines take, by the formulas of docs/machine.md. Derive from it to model other engines, and pass
/// it in ContextOptions. Rooflines take their peaks from the same object, so override those to match.
class CostModel {
 public:
  explicit CostModel(const Topology& topology);
  CostModel(const CostModel&) = delete;
  CostModel& operator=(const CostModel&) = delete;
  virtual ~CostModel() = default;

  [[nodiscard]] virtual Duration issue() const;
  [[nodiscard]] virtual Duration dma_setup() const;
  [[nodiscard]] virtual Duration ipcq_setup() const;
  /// The fetch port reading TCM.
  [[nodiscard]] virtual Duration tcm_read(Bytes bytes) const;
  /// The store port, or a receive, writing TCM.
  [[nodiscard]] virtual Duration tcm_write(Bytes bytes) const;
  [[nodiscard]] virtual Duration gemm(const GemmShape& shape) const;
  [[nodiscard]] virtual Duration math(MathOp op, Index elements) const;

  /// One PE's most FLOPs a nanosecond on operands of this type.
  [[nodiscard]] virtual double peak_flops_per_ns(DType dtype) const;

 protected:
  [[nodiscard]] const PeConfig& pe() const { return pe_; }
  /// Rounded up to a picosecond.
  [[nodiscard]] Duration cycles(Index count) const {
    if (count >= 0 && count < whole_cycles_) return count * period_;
    return from_ns(static_cast<double>(count) / pe_.clock_ghz);
  }

 private:
  PeConfig pe_;
  /// If a cycle is a whole number of picoseconds, this many multiply out to the same time as the division gives, for
  /// which the host would wait on every operation.
  Index whole_cycles_ = 0;
  Duration period_{};
};

}  // namespace kernbench
