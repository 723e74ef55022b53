#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernbench/kernbench.hpp"
#include "kernbench/kernels/model/activation.hpp"

// Operators on each element of a vector or matrix, computed in f32. `out` may have any layout and type, and may be an
// input. Each of its PEs holds at least the same elements of the inputs; the launches throw InputError otherwise.

namespace kernbench::rowwise {

/// `out = a + b`. Partial sums add term by term.
Result add(Context& ctx, const Tensor& a, const Tensor& b, const Tensor& out);
Task<> add_kernel(TLContext& tl, TensorRef a, TensorRef b, TensorRef out);
std::vector<double> add_reference(const HostArray& a, const HostArray& b);

using Activation = model::Activation;

/// `out = activation(gate) * up`. For one packed tensor, pass its two halves as views.
Result gate(Context& ctx, const Tensor& gate, const Tensor& up, const Tensor& out, Activation activation = {});
Task<> gate_kernel(TLContext& tl, TensorRef gate, TensorRef up, TensorRef out, Activation activation = {});
std::vector<double> gate_reference(const HostArray& gate, const HostArray& up, Activation activation = {});

struct Conversion {
  double scale = 1;
  /// After the scale: `softcap * tanh(x / softcap)`.
  std::optional<double> softcap{};
};

/// `out = x` in `out`'s type, scaled and capped.
Result convert(Context& ctx, const Tensor& x, const Tensor& out, const Conversion& conversion = {});
Task<> convert_kernel(TLContext& tl, TensorRef x, TensorRef out, Conversion conversion = {});
std::vector<double> convert_reference(const HostArray& x, const Conversion& conversion = {});

}  // namespace kernbench::rowwise
