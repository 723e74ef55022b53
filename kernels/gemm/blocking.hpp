#pragma once

#include "kernbench/config/topology.hpp"
#include "kernbench/tl/epilogue.hpp"

namespace kernbench::gemm {

/// One PE's part of a product, as far as its scratch is concerned.
struct Work {
  TileSize size;
  DType dtype = DType::f16;
  DType out_dtype = DType::f16;
  Epilogue epilogue{};
};

/// The `blocked` kernel works on this many output blocks at once, so that the array is busy with one while another's
/// operands are fetched or its sums stored.
inline constexpr Index blocks_in_flight = 2;

/// The most scratch that one of those blocks takes.
Bytes block_bytes(const Work& work, TileSize block);

/// `wanted`, cut down to the work. A size of 0 is chosen, and shrinks as far as it must to fit `scratch`.
TileSize choose_blocks(const Work& work, TileSize wanted, Bytes scratch);

}  // namespace kernbench::gemm
