#pragma once

#include "kernbench/kernels/gemm/weights.hpp"
#include "kernbench/kernels/moe/plan.hpp"

namespace kernbench::moe {

enum class Matrix : std::uint8_t { gate_up, down };

/// Multiplies each row by its expert's matrix, of `weights` laid out as the Seating has it. An expert with no rows is
/// not read. The gate and up take the rows that have arrived to `plan.inner()`; `down` takes the first half of those
/// columns to the last hop's answers. Throws InputError for other layouts.
Result multiply(Context& ctx, const Plan& plan, Matrix matrix, const Tensor& x, const gemm::Weights& weights,
                const Tensor& out);

/// The whole way from `take_rows` to `sum_rows`, for experts with no biases: each row of `x` goes through the MLPs of
/// its `choices`, and their answers are added up by its row of `gates`. The experts' matrices lie one below another.
std::vector<double> experts_reference(const Sizes& sizes, const HostArray& x, const Choices& choices,
                                      const HostArray& gates, const HostArray& gate_up, const HostArray& down,
                                      model::Activation activation = {});

}  // namespace kernbench::moe
