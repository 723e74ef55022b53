#include "kernbench/kernels/attention/kv_stream.hpp"

#include <algorithm>

namespace kernbench::attention {
namespace {

ccl::Tiles filled_part(const KvTile& tile) {
  if (tile.keys.count == 0) return {};
  return {tile.k.rows(0, tile.keys.count), tile.v.rows(0, tile.keys.count)};
}

}  // namespace

KvStream::KvStream(TLContext& tl, const Role& role, TensorRef k, TensorRef v) : tl_(tl), role_(role), k_(k), v_(v) {
  const Problem& problem = role.plan->problem();
  const Tiling& tiling = role.plan->tiling();
  for (Index i = 0; i < tiling.kv_buffers; ++i) {
    buffers_.push_back({{.k = tl.empty({tiling.tile_kv, problem.d_head}, problem.dtype),
                         .v = tl.empty({tiling.tile_kv, problem.value_size()}, problem.dtype)}});
  }
}

void KvStream::start() {
  if (block_index_ >= 0 || !seek()) return;
  label(buffers_[newest_].tile);
  load(buffers_[newest_].tile);
}

Task<KvTile*> KvStream::next() {
  start();
  Buffer& current = buffers_[newest_];
  if (!seek()) co_return &current.tile;

  newest_ = (newest_ + 1) % buffers_.size();
  KvTile& ahead = buffers_[newest_].tile;
  // A tile that no fold needed has not been awaited yet.
  co_await ahead.k_arrived;
  co_await ahead.v_arrived;
  co_await ahead.used;
  if (role_.ring) co_await buffers_[newest_].passed_on.sent();

  if (label(ahead)) {
    load(ahead);
  } else {
    co_await current.tile.k_arrived;
    co_await current.tile.v_arrived;
    current.passed_on =
        ccl::rotate(tl_, role_.ring, filled_part(current.tile), filled_part(ahead), role_.ring_direction);
    if (ahead.keys.count > 0) {
      ahead.k_arrived = current.passed_on.receives[0];
      ahead.v_arrived = current.passed_on.receives[1];
    }
  }
  co_return &current.tile;
}

bool KvStream::seek() {
  ++tile_index_;
  while (tile_index_ >= block_.kv_tiles) {
    if (++block_index_ >= role_.blocks()) return false;
    block_ = role_.block(block_index_);
    tile_index_ = 0;
  }
  return true;
}

bool KvStream::label(KvTile& tile) const {
  const Index ring_size = std::ssize(role_.key_owners);
  const Index tile_kv = role_.plan->tiling().tile_kv;
  const Index step = tile_index_ % ring_size;
  const Index skipped = tile_index_ / ring_size * tile_kv;

  tile.stripe = role_.key_owners[static_cast<std::size_t>(step)].keys;
  const Range needed = tile.stripe.local(block_.keys);
  tile.keys = {needed.first + skipped, std::clamp<Index>(needed.count - skipped, 0, tile_kv)};
  return step == 0;
}

void KvStream::load(KvTile& tile) {
  if (tile.keys.count == 0) return;
  const Range rows{block_.turn * tile.stripe.count(role_.plan->problem().s_kv) + tile.keys.first, tile.keys.count};
  tile.k_arrived = tl_.load(k_.rows(rows), tile.k.rows(0, rows.count));
  tile.v_arrived = tl_.load(v_.rows(rows), tile.v.rows(0, rows.count));
}

}  // namespace kernbench::attention
