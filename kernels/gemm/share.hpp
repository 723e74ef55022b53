#pragma once

#include "kernbench/kernels/gemm/blocking.hpp"
#include "kernbench/kernels/gemm/gemm.hpp"

// One PE's share of a product of sharded tensors.

namespace kernbench::gemm {

/// Throws InputError unless `out` lies as `product_layout(a, b)`, or as a finer split of that.
void require_product_layout(const Sharding& a, const Sharding& b, const Tensor& out, std::string_view role);

/// What each PE must hold of the operands, to give its part of `out`. Those that the epilogue does not take are
/// default-constructed. `groups` is the number of rows of `scale`. Throws InputError where K is split and the epilogue
/// cannot be.
Operands<Sharding> needs_of(const Sharding& a, const Sharding& b, const Sharding& out, const Epilogue& epilogue,
                            Index groups);

struct Share {
  Operands<TensorRef> refs;
  Epilogue epilogue;
};

/// The views of `shards` that this PE multiplies. Only a sum's first term gets the bias and the residual.
Share share_of(const Operands<TensorRef>& shards, const Epilogue& epilogue);

/// Whether the epilogue of a sum is the sum of its terms' epilogues.
bool is_linear(const Epilogue& epilogue);
/// Whether an op of the epilogue takes the operand of this name.
bool takes(const Epilogue& epilogue, std::string_view operand);
/// Without the operands that no op takes.
Operands<TensorRef> used_by(const Epilogue& epilogue, Operands<TensorRef> refs);

Work work_of(const Operands<TensorRef>& refs, const Epilogue& epilogue, const Coding& coding = {});

}  // namespace kernbench::gemm
