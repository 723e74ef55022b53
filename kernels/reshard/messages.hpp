#pragma once

// Internal: not installed.

#include "kernbench/kernels/reshard/reshard.hpp"

namespace kernbench::detail {

/// `reshard_kernel` for a plan with no collective: each piece goes from a PE that has it to those that need it.
Task<> exchange_messages(TLContext& tl, const ReshardPlan& plan, ccl::Group team, TensorRef from, TensorRef to);

}  // namespace kernbench::detail
