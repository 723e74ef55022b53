#include "kernbench/data/vector/convert.hpp"
#include "kernbench/data/vector/formulas.hpp"
#include "kernbench/data/vector/multiply.hpp"
#include "kernbench/data/vector/reduce.hpp"

namespace kernbench::detail::KERNBENCH_SET {

constinit const Numerics numerics{
    .widen = widen,
    .narrow = narrow,
    .formula = formula_of<float>,
    .sum = reduce_rows<Sum>,
    .max = reduce_rows<Max>,
    .min = reduce_rows<Min>,
    .multiply = multiply<float, Matrix>,
    .multiply_integers = multiply_integers,
    .multiply_doubles = multiply<double, Doubles>,
    .exp_doubles = exp_doubles,
};

#ifdef KERNBENCH_SET_baseline
Formula<std::int64_t> integer_formula(MathOp op) { return formula_of<std::int64_t>(op); }
#endif

}  // namespace kernbench::detail::KERNBENCH_SET
