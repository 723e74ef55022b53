#pragma once

#include "kernbench/kernels/attention/settings.hpp"

namespace kernbench::attention {

/// The most that one rank has to get through.
struct RankLoad {
  /// In each job.
  Index query_rows = 0;
  Index keys = 0;
  Index jobs = 1;
};

/// How every rank divides its scratch.
struct Tiling {
  /// The most query rows and keys in a tile: what was asked for, cut down to what a rank has.
  Index tile_q = 0;
  Index tile_kv = 0;
  /// The Q tiles that a rank keeps at once. The keys go by once for each such block.
  Index block_tiles = 1;
  /// With two, one block's states are merged and written while the next block's are computed.
  Index state_sets = 1;
  Index kv_buffers = 3;
  /// The arena of the coroutine that merges and writes.
  Bytes finish_bytes = 0;
  /// All that a rank needs. It is more than the PE has only if no block fits.
  Bytes scratch_bytes = 0;
};

/// Chooses the tile sizes that `settings` leaves open, and then the largest block that fits `scratch`.
Tiling choose_tiling(Settings settings, const RankLoad& load, Bytes scratch);

}  // namespace kernbench::attention
