// Internal: not installed.
#pragma once

#include <cstdint>

#include "kernbench/data/instruction_set.hpp"
#include "kernbench/data/matrix.hpp"
#include "kernbench/ops/math_op.hpp"

namespace kernbench::detail {

/// The most lanes that any instruction set's vectors have.
inline constexpr Index max_lanes = 16;

/// `out[i] = formula(a[i], b[i], c[i])`, where `count` is a multiple of `max_lanes`. Operands that the formula lacks
/// must be readable all the same. `out` may be an operand.
template <class T>
using Formula = void (*)(const T* a, const T* b, const T* c, T* out, Index count);

/// One value for each of `rows` rows, which are `cols` long and `pitch` apart.
using RowReduction = void (*)(const float* in, Index rows, Index cols, Index pitch, float* out);

/// The elements of working memory that `Numerics::multiply` needs.
inline constexpr Index product_workspace = Index{96} * 1024;

/// The vector code of one instruction set. vector/numerics.cpp is compiled once for each.
struct Numerics {
  /// Converts to f32 rows that are `pitch` apart.
  void (*widen)(const Matrix& from, float* to, Index pitch);
  /// Rounds dense f32 rows to the type of `to`.
  void (*narrow)(const float* from, const Matrix& to);
  /// Null unless the operation is element-wise.
  Formula<float> (*formula)(MathOp op);
  RowReduction sum;
  RowReduction max;
  RowReduction min;
  /// `out = a x b`, or with `accumulate`, `out += a x b`. `a` has at least one column. The rows of `out` are `pitch`
  /// apart, and are written up to the next multiple of `max_lanes`.
  void (*multiply)(const Matrix& a, const Matrix& b, float* out, Index pitch, bool accumulate, float* workspace);
  /// `out = a x b` modulo 2^32, on dense matrices of m x k and k x n.
  void (*multiply_integers)(const std::uint32_t* a, const std::uint32_t* b, std::uint32_t* out, Index m, Index n,
                            Index k);
  /// `multiply` in f64.
  void (*multiply_doubles)(const Doubles& a, const Doubles& b, double* out, Index pitch, bool accumulate,
                           double* workspace);
  /// In place, on a multiple of `max_lanes`.
  void (*exp_doubles)(double* values, Index count);
};

namespace baseline {
extern const Numerics numerics;
/// Null unless the operation is element-wise and exact on integers.
Formula<std::int64_t> integer_formula(MathOp op);
}  // namespace baseline
namespace avx2 {
extern const Numerics numerics;
}
namespace avx512 {
extern const Numerics numerics;
}

/// Throws InputError if the host cannot run it.
const Numerics& numerics_for(InstructionSet set);

}  // namespace kernbench::detail
