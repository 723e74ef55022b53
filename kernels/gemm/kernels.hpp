#pragma once

#include "kernbench/kernels/gemm/gemm.hpp"

// `out = epilogue(a x b)` on one PE, for kernels to await.
namespace kernbench::gemm {

Task<> composite_kernel(TLContext& tl, Operands<TensorRef> refs, Epilogue epilogue);

/// A size of 0 in `wanted` is chosen to fit the scratch that is free.
Task<> blocked_kernel(TLContext& tl, Operands<TensorRef> refs, Epilogue epilogue, TileSize wanted = {0, 0, 0});

}  // namespace kernbench::gemm
