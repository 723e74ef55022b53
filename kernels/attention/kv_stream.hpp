#pragma once

#include <vector>

#include "kernbench/kernels/attention/folder.hpp"
#include "kernbench/kernels/attention/role.hpp"

namespace kernbench::attention {

/// Brings a rank the KV tiles of all its blocks, in order, from its own slice or round its ring. The next tile is
/// always on its way while the current one is used.
class KvStream {
 public:
  /// Allocates its buffers. `k` and `v` are the rank's shards.
  KvStream(TLContext& tl, const Role& role, TensorRef k, TensorRef v);

  /// Starts loading the first tile, unless that has been done.
  void start();
  /// Gives a tile that may still be on its way, and may be empty. Folds of all but the last tile must be completed.
  Task<KvTile*> next();

 private:
  struct Buffer {
    KvTile tile;
    ccl::Rotation passed_on{};
  };

  /// Moves to the next tile of any block; false if there is none.
  bool seek();
  /// Says which keys that tile holds. True if they are the rank's own.
  bool label(KvTile& tile) const;
  void load(KvTile& tile);

  TLContext& tl_;
  const Role& role_;
  TensorRef k_;
  TensorRef v_;
  std::vector<Buffer> buffers_;
  std::size_t newest_ = 0;

  /// The tile that was fetched last.
  Index block_index_ = -1;
  Block block_;
  Index tile_index_ = 0;
};

}  // namespace kernbench::attention
