#include "kernbench/kernels/attention/tiling.hpp"

#include <algorithm>
#include <bit>

namespace kernbench::attention {
namespace {

constexpr Index usual_tile_q = 64;
constexpr Bytes usual_key_tile_bytes = 64 * kib;
constexpr Index most_usual_keys = 512;
// With fewer keys the softmax's small steps outlast the GEMM that should hide them.
constexpr Index fewest_good_keys = 64;
// With fewer Q tiles in a block, a KV tile takes longer to cross between cubes than to use.
constexpr Index good_block_tiles = 4;

Bytes tile_bytes(Index rows, Index cols, DType dtype) {
  constexpr Bytes alignment = 64;
  return round_up(rows * cols * size_of(dtype), alignment);
}

/// Mirrors the allocations of Folder, KvStream and the kernel.
Tiling lay_out_scratch(const Settings& settings, const RankLoad& load, Bytes scratch, Index tile_q, Index tile_kv) {
  const Problem& problem = settings.problem;
  const Bytes column = tile_bytes(tile_q, 1, DType::f32);
  const Bytes queries = tile_bytes(tile_q, problem.d_head, problem.dtype);
  const Bytes state = 2 * column + tile_bytes(tile_q, problem.value_size(), DType::f32);
  const Bytes kv =
      tile_bytes(tile_kv, problem.d_head, problem.dtype) + tile_bytes(tile_kv, problem.value_size(), problem.dtype);
  const Bytes scores = 2 * tile_bytes(tile_q, tile_kv, DType::f32) + 2 * tile_bytes(tile_q, tile_kv, problem.dtype);
  const Bytes mask = problem.causal || problem.window ? tile_bytes(tile_q, std::min(tile_q, tile_kv), DType::i8) : 0;

  Tiling tiling{.tile_q = tile_q, .tile_kv = tile_kv};
  tiling.finish_bytes = 2 * tile_bytes(tile_q, problem.value_size(), problem.dtype) + 2 * column +
                        (settings.scheme.reduces() ? state : 0);
  const Bytes fixed = 3 * kv + scores + mask + 4 * column + tiling.finish_bytes;
  const auto tiles_that_fit = [&](Index sets) { return (scratch - fixed) / (queries + sets * state); };

  const Index rounds = ceil_div(load.query_rows, tile_q);
  if (rounds <= tiles_that_fit(1)) {
    tiling.block_tiles = rounds;
    tiling.state_sets = load.jobs > 1 && rounds <= tiles_that_fit(2) ? 2 : 1;
  } else if (tiles_that_fit(2) >= 1) {
    tiling.block_tiles = ceil_div(rounds, ceil_div(rounds, tiles_that_fit(2)));
    tiling.state_sets = 2;
  }
  tiling.scratch_bytes = fixed + tiling.block_tiles * (queries + tiling.state_sets * state);

  // With one fold for each KV tile, the pipeline holds on to one tile more.
  if (tiling.block_tiles == 1 && tiling.scratch_bytes + kv <= scratch) {
    ++tiling.kv_buffers;
    tiling.scratch_bytes += kv;
  }
  return tiling;
}

/// The largest power of two below `size`, which is at least 2.
Index next_smaller(Index size) { return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(size - 1))); }

/// Shrinks the open tile sizes from their usual ones until a good block fits.
Tiling shrink_to_fit(const Settings& settings, const RankLoad& load, Bytes scratch) {
  const Problem& problem = settings.problem;
  const Bytes key_bytes = std::max(problem.d_head, problem.value_size()) * size_of(problem.dtype);
  const Index usual_keys =
      next_smaller(std::clamp(usual_key_tile_bytes / key_bytes, fewest_good_keys, most_usual_keys) + 1);

  Index tile_q = std::min(settings.tile_q.value_or(usual_tile_q), load.query_rows);
  Index tile_kv = std::min(settings.tile_kv.value_or(usual_keys), load.keys);
  for (;;) {
    const Tiling tiling = lay_out_scratch(settings, load, scratch, tile_q, tile_kv);
    const bool fits = tiling.scratch_bytes <= scratch;
    const bool roomy = tiling.block_tiles >= std::min(good_block_tiles, ceil_div(load.query_rows, tile_q));
    const bool fewer_keys = !settings.tile_kv && tile_kv > 1;
    const bool fewer_rows = !settings.tile_q && tile_q > 1;
    if (fits && (roomy || !fewer_keys || tile_kv <= fewest_good_keys)) return tiling;

    if (fewer_keys && (fits || tile_kv > tile_q || !fewer_rows)) {
      tile_kv = next_smaller(tile_kv);
    } else if (fewer_rows) {
      tile_q = next_smaller(tile_q);
    } else {
      return tiling;
    }
  }
}

}  // namespace

Tiling choose_tiling(Settings settings, const RankLoad& load, Bytes scratch) {
  // Keys may have shrunk to make room for rows that then shrank too, so they are chosen afresh for the final rows.
  settings.tile_q = shrink_to_fit(settings, load, scratch).tile_q;
  return shrink_to_fit(settings, load, scratch);
}

}  // namespace kernbench::attention
