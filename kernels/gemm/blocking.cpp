#include "kernbench/kernels/gemm/blocking.hpp"

#include <algorithm>
#include <array>

namespace kernbench::gemm {

Bytes block_bytes(const Work& work, TileSize block) {
  constexpr Bytes real = 4;
  constexpr Bytes alignment_slack = 64;
  const auto any = [&](auto test) { return std::any_of(work.epilogue.begin(), work.epilogue.end(), test); };
  // A product that is scaled, or is in integers, needs a buffer on its way to the f32 sums.
  const bool partial_products =
      is_integer(work.dtype) || any([](const EpilogueOp& op) { return op.scope == Scope::k_tile; });
  const bool residual = any([](const EpilogueOp& op) { return op.op == MathOp::residual; });
  const Bytes operands = (block.m + block.n) * block.k * size_of(work.dtype) + block.n * real;
  const Bytes each_output = real + size_of(work.out_dtype) + (partial_products ? real : 0) + (residual ? real : 0);
  return 2 * operands + block.m * block.n * each_output + block.n * real + alignment_slack;
}

TileSize choose_blocks(const Work& work, TileSize wanted, Bytes scratch) {
  const auto size = [](Index given, Index usual, Index whole) {
    return std::clamp<Index>(given > 0 ? given : usual, 1, std::max<Index>(whole, 1));
  };
  TileSize block{size(wanted.m, 256, work.size.m), size(wanted.k, 256 / size_of(work.dtype), work.size.k),
                 size(wanted.n, 128, work.size.n)};
  while (blocks_in_flight * block_bytes(work, block) > scratch) {
    Index* largest = nullptr;
    for (const auto member : std::array{&TileSize::m, &TileSize::n, &TileSize::k}) {
      if (wanted.*member == 0 && block.*member > (largest != nullptr ? *largest : 1)) largest = &(block.*member);
    }
    if (largest == nullptr) break;
    *largest = ceil_div(*largest, 2);
  }
  return block;
}

}  // namespace kernbench::gemm
