// Internal: not installed.
#pragma once

#include <type_traits>

#include "kernbench/data/vector/functions.hpp"

namespace kernbench::detail::KERNBENCH_SET {

/// Each element-wise operation of ops/math_op.hpp, as a Formula.
#define KERNBENCH_LOOP(name, operands, typing, plain, transcendental, formula)                    \
  template <class T>                                                                              \
  [[gnu::flatten]] void name##_loop(const T* as, const T* bs, const T* cs, T* out, Index count) { \
    for (Index i = 0; i < count; i += lanes) {                                                    \
      [[maybe_unused]] const Lanes<T> a = Lanes<T>::Map(as + i);                                  \
      [[maybe_unused]] const Lanes<T> b = Lanes<T>::Map(bs + i);                                  \
      [[maybe_unused]] const Lanes<T> c = Lanes<T>::Map(cs + i);                                  \
      Lanes<T>::Map(out + i) = (formula).template cast<T>();                                      \
    }                                                                                             \
  }
KERNBENCH_ELEMENTWISE_OPS(KERNBENCH_LOOP)
#undef KERNBENCH_LOOP

template <class T>
Formula<T> formula_of(MathOp op) {
#define KERNBENCH_MATCH(name, operands, typing, ...)                             \
  if constexpr (std::is_floating_point_v<T> || Typing::typing != Typing::real) { \
    if (op == MathOp::name) return name##_loop<T>;                               \
  }
  KERNBENCH_ELEMENTWISE_OPS(KERNBENCH_MATCH)
#undef KERNBENCH_MATCH
  return nullptr;
}

}  // namespace kernbench::detail::KERNBENCH_SET
