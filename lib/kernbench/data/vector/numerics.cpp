#include "kernbench/data/vector/convert.hpp"
#include "kernbench/data/vector/formulas.hpp"
#include "kernbench/data/vector/multiply.hpp"
#include "kernbench/data/vector/reduce.hpp"

namespace kernbench::detail::KERNBENCH_SET {

constinit const Numerics numerics{
    widen, narrow, formula_of<float>, reduce_rows<Sum>, reduce_rows<Max>, reduce_rows<Min>, multiply, multiply_integers,
};

#ifdef KERNBENCH_SET_baseline
Formula<std::int64_t> integer_formula(MathOp op) { return formula_of<std::int64_t>(op); }
#endif

}  // namespace kernbench::detail::KERNBENCH_SET
