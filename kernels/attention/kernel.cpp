#include "kernbench/kernels/attention/kernel.hpp"

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "kernbench/kernels/attention/folder.hpp"
#include "kernbench/kernels/attention/kv_stream.hpp"

namespace kernbench::attention {
namespace {

/// Where a block's tile number `index` is in the rank's shards of Q and of the output.
Range shard_rows(const Role& role, const Block& block, std::size_t index) {
  const QueryDeal deal = role.plan->queries();
  const Index round = block.rounds.first + static_cast<Index>(index);
  return {block.turn * deal.count(role.seat.query_part) + round * deal.tile,
          deal.rows_of(role.seat.query_part, round).count};
}

/// Starts loading a block's Q tiles into `buffers`, and gives each a state.
std::vector<QueryTile> start_block(TLContext& tl, const TensorRef& q, const Role& role, const Block& block,
                                   std::span<const Tile> buffers, std::span<const State> states, KvStream& stream) {
  std::vector<QueryTile> tiles;
  for (Index round = block.rounds.first; round < block.rounds.end(); ++round) {
    const std::size_t index = tiles.size();
    const Range rows = role.plan->queries().rows_of(role.seat.query_part, round);
    if (rows.count == 0) break;
    QueryTile tile{
        .rows = rows, .q = buffers[index].rows(0, rows.count), .state = states[index].first_rows(rows.count)};
    if (block.kv_tiles > 0 && block.mask.keys_seen_by(rows).count > 0) {
      tile.loaded = tl.load(q.rows(shard_rows(role, block, index)), tile.q);
    }
    tiles.push_back(tile);
    // The first fold needs one Q tile and one KV tile, so the other Q tiles queue behind those.
    stream.start();
  }
  return tiles;
}

/// Folds every KV tile of a block into each of its Q tiles that sees any of it.
Task<> fold_block(const Block& block, std::span<QueryTile> tiles, KvStream& stream, Folder& folder) {
  for (Index i = 0; i < block.kv_tiles; ++i) {
    KvTile* const kv = co_await stream.next();
    bool used = false;
    for (QueryTile& queries : tiles) {
      const Range keys = Folder::visible_keys(block.mask, queries, *kv);
      if (keys.count == 0) continue;
      co_await folder.fold(block.mask, queries, *kv, keys);
      used = true;
    }
    if (!used) co_await folder.drain();
  }
  co_await folder.drain();
  for (const QueryTile& queries : tiles) co_await queries.loaded;
}

/// Merges each tile's state with those of the other ranks that have its rows, and writes the answer.
Task<> finish_block(TLContext& tl, TensorRef o, const Role* role, const Block& block,
                    const std::vector<QueryTile>& tiles) {
  const Settings& settings = role->plan->settings();
  const Shape shape{role->plan->tiling().tile_q, settings.problem.value_size()};
  const std::array answers{tl.empty(shape, settings.problem.dtype), tl.empty(shape, settings.problem.dtype)};
  std::array<Pending<>, 2> stored;

  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const State& state = tiles[i].state;
    co_await tiles[i].accumulated;
    if (!tiles[i].accumulated) co_await clear(tl, state);

    if (role->reduction && settings.scheme.all_write) {
      co_await ccl::all_reduce_state(tl, role->reduction, state.tiles(), merge, settings.reduce);
    } else if (role->reduction) {
      co_await ccl::reduce_state(tl, role->reduction, state.tiles(), merge, settings.reduce);
    }
    if (!role->seat.writes) continue;

    const Tile answer = answers[i % 2].rows(0, tiles[i].rows.count);
    co_await stored[i % 2];
    co_await normalise(tl, state, answer);
    stored[i % 2] = tl.store(o.rows(shard_rows(*role, block, i)), answer);
  }
  for (const Pending<>& store : stored) co_await store;
}

}  // namespace

Task<> attention_kernel(TLContext& tl, TensorRef q, TensorRef k, TensorRef v, TensorRef o, const Role& role) {
  const Problem& problem = role.plan->problem();
  const Tiling& tiling = role.plan->tiling();

  KvStream stream{tl, role, k, v};
  Folder folder{tl, role.plan->settings(), tiling.tile_q, tiling.tile_kv};
  std::vector<Tile> query_buffers;
  std::vector<State> states;
  std::vector<State> finishing_states;
  for (Index i = 0; i < tiling.block_tiles; ++i) {
    query_buffers.push_back(tl.empty({tiling.tile_q, problem.d_head}, problem.dtype));
    states.push_back(State::allocate(tl, tiling.tile_q, problem.value_size()));
    if (tiling.state_sets == 2) finishing_states.push_back(State::allocate(tl, tiling.tile_q, problem.value_size()));
  }

  Pending<> finishing;
  for (Index index = 0; index < role.blocks(); ++index) {
    const Block block = role.block(index);
    std::vector<QueryTile> tiles = start_block(tl, q, role, block, query_buffers, states, stream);
    if (tiling.state_sets == 1) co_await finishing;
    co_await fold_block(block, tiles, stream, folder);

    co_await finishing;
    finishing = tl.spawn(tiling.finish_bytes, finish_block, o, &role, block, std::move(tiles));
    if (tiling.state_sets == 2) std::swap(states, finishing_states);
  }
  co_await finishing;
}

}  // namespace kernbench::attention
