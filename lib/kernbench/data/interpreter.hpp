// Internal: not installed.
#pragma once

#include <array>
#include <memory>

#include "kernbench/data/calculator.hpp"
#include "kernbench/data/pe_memory.hpp"
#include "kernbench/ops/op.hpp"

namespace kernbench::detail {

/// An Op with the memory that it touches, so that applying it needs no shared table.
struct BoundOp {
  Op op;
  Tcm* tcm = nullptr;
  Slice* hbm = nullptr;
  /// A message's values, shared by its two ends.
  std::shared_ptr<Buffer> payload;
};

/// False for an Op that only takes time.
bool has_effect(const Op& op);

/// Gives Ops their effect, on one thread.
class Interpreter {
 public:
  explicit Interpreter(const Numerics& numerics) : calculator_(numerics) {}

  /// Throws Fault, having changed nothing, for a gather's index outside its table.
  void apply(const BoundOp& bound);

 private:
  /// The inputs that are present. One that the Op would overwrite while reading it is copied first.
  Sources sources_of(const Op& op, const Tcm& tcm);
  void gather(const Op& op, const Tcm& tcm, const Slice& hbm);

  Calculator calculator_;
  std::array<Buffer, 3> copies_;
};

}  // namespace kernbench::detail
