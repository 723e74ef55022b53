#pragma once

#include <cstdint>

namespace kernbench::model {

/// `clamped_swiglu` is gpt-oss's: `g * sigmoid(1.702 g)` of `g = min(gate, 7)`, with `clamp(up, -7, 7) + 1` for `up`.
enum class Activation : std::uint8_t { silu, gelu, gelu_tanh, relu, clamped_swiglu };

}  // namespace kernbench::model
