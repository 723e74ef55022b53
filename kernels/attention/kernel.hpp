#pragma once

#include "kernbench/kernels/attention/role.hpp"
#include "kernbench/tl/tl_context.hpp"

namespace kernbench::attention {

/// One rank's share of an attention layer, in any Scheme. The tensors are its shards, dealt as its Plan says.
Task<> attention_kernel(TLContext& tl, TensorRef q, TensorRef k, TensorRef v, TensorRef o, const Role& role);

}  // namespace kernbench::attention
