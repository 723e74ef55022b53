// One kernel for each way that keys and queries meet.
#include <algorithm>

#include "kernbench/kernels/attention/folder.hpp"
#include "kernbench/kernels/attention/rank.hpp"

namespace kernbench::attention {
namespace {

Task<> attend_to_own_keys(TLContext& tl, const Rank& rank, const Job& job, const Block& block, Folder& folder) {
  const Stripe stripe = rank.seat.keys;
  const Range seen = stripe.local(block.keys_seen());
  co_await folder.begin(block);
  for (const Range tile : block.key_tiles(tl, stripe, seen, rank.tiling())) {
    if (block.scores(stripe, part_of(seen, tile)) == 0) continue;
    Folder::Keys* const kv = co_await folder.take(stripe, part_of(seen, tile));
    rank.load_keys(tl, job, *kv);
    co_await folder.fold(*kv);
  }
  co_await folder.finish();
}

/// One step round the ring: the keys that came last go on from `from`, and the next come into `into`.
Task<> rotate_keys(TLContext& tl, const Rank& rank, Index step, Folder::Keys& from, Folder::Keys& into) {
  const KvPiece outgoing = from.piece(rank.upstream[step - 1].keys);
  const KvPiece incoming = into.piece(rank.upstream[step].keys);
  if (outgoing.keys.count > 0) {
    co_await from.k_arrived.back();
    from.readers.push_back(tl.send(rank.next, outgoing.k));
  }
  const bool sends_values = outgoing.keys.count > 0 && !from.latent;
  const Pending<> values_came = sends_values ? from.v_arrived.back() : Pending<>{};
  if (incoming.keys.count > 0) {
    into.k_arrived.emplace_back(tl.recv(rank.previous, incoming.k));
    if (!into.latent) into.v_arrived.emplace_back(tl.recv(rank.previous, incoming.v));
  }
  co_await values_came;
  if (sends_values) from.readers.push_back(tl.send(rank.next, outgoing.v));
}

/// Each rank loads a tile of its own, and all those tiles go round.
Task<> circulate(TLContext& tl, const Rank& rank, const Job& job, const Block& block, Range seen, Folder& folder) {
  Index most_keys = 0;
  for (const Seat& owner : rank.upstream) most_keys = std::max(most_keys, owner.keys.local(seen).count);
  for (const Range tile :
       block.key_tiles(tl, rank.seat.keys, {rank.seat.keys.local(seen).first, most_keys}, rank.tiling())) {
    Folder::Keys* kv = co_await folder.take(rank.seat.keys, part_of(rank.seat.keys.local(seen), tile));
    rank.load_keys(tl, job, *kv);
    co_await folder.fold(*kv);
    for (Index step = 1; step < rank.ring.size(); ++step) {
      const Stripe theirs = rank.upstream[step].keys;
      Folder::Keys* const next = co_await folder.take(theirs, part_of(theirs.local(seen), tile));
      co_await rotate_keys(tl, rank, step, *kv, *next);
      co_await folder.fold(*next);
      kv = next;
    }
  }
}

/// Each rank loads its rows of one tile, and they go round until all have the whole tile.
Task<> gather(TLContext& tl, const Rank& rank, const Job& job, const Block& block, Range seen, Folder& folder) {
  const Index parts = rank.seat.keys.parts / rank.ring.size();
  const Stripe stripe{rank.seat.keys.part % parts, parts};
  const Range keys = stripe.local(seen);
  for (const Range tile : block.key_tiles(tl, stripe, keys, rank.tiling())) {
    Folder::Keys* const kv = co_await folder.take(stripe, part_of(keys, tile));
    rank.load_keys(tl, job, *kv);
    for (Index step = 1; step < rank.ring.size(); ++step) co_await rotate_keys(tl, rank, step, *kv, *kv);
    co_await folder.fold(*kv);
  }
}

/// Of the ranks that have `owner`'s queries and merge their states, the first.
PeId writer_for(const Plan& plan, const Seat& owner) {
  const Scheme& scheme = plan.settings().scheme;
  const Index cube = scheme.cubes == Sharing::reduce ? 0 : owner.cube;
  return plan.seat(owner.place, cube, scheme.pes == Sharing::reduce ? 0 : owner.lane).pe;
}

/// A Q tile leaves its owner, and each rank passes it on but the last.
Task<Pending<>> relay(TLContext& tl, const Rank& rank, TensorRef from, QueryTile& tile, bool last) {
  tile.arrived = from ? tl.load(from, tile.q.reshape(from.shape())) : tl.recv(rank.previous, tile.q);
  if (last) co_return tile.arrived;
  co_await tile.arrived;
  co_return tl.send(rank.next, tile.q);
}

}  // namespace

Task<> keep_keys(TLContext& tl, const Rank& rank) {
  Folder folder{tl, rank.layer(), rank.tiling()};
  for (const Index turn : rank.turns(tl)) {
    const Job job = rank.job(turn);
    for (const Range tiles : rank.blocks(tl, job)) {
      const Block block = rank.block(job, tiles);
      co_await attend_to_own_keys(tl, rank, job, block, folder);
    }
  }
  co_await folder.done();
}

Task<> pass_keys(TLContext& tl, const Rank& rank) {
  if (!rank.ring) co_return co_await keep_keys(tl, rank);
  const auto go_round = rank.plan->gathers() ? gather : circulate;
  Folder folder{tl, rank.layer(), rank.tiling()};
  for (const Index turn : rank.turns(tl)) {
    const Job job = rank.job(turn);
    for (const Range tiles : rank.blocks(tl, job)) {
      Range seen;
      for (const Seat& member : rank.upstream) seen = hull(seen, rank.block_of(member, job, tiles).keys_seen());
      const Block block = rank.block(job, tiles);
      co_await folder.begin(block);
      co_await go_round(tl, rank, job, block, seen, folder);
      co_await folder.finish();
    }
  }
  co_await folder.done();
}

Task<> pass_queries(TLContext& tl, const Rank& rank) {
  if (!rank.ring) co_return co_await keep_keys(tl, rank);
  Folder folder{tl, rank.layer(), rank.tiling()};
  for (const Index turn : rank.turns(tl)) {
    const Job job = rank.job(turn);
    for (const Range tiles : rank.blocks(tl, job)) {
      for (const PeId pe : rank.ring.pes()) {
        const auto owner = std::ranges::find(rank.upstream, pe, &Seat::pe);
        const bool last = owner + 1 == rank.upstream.end();
        Block block = rank.block_of(*owner, job, tiles);
        block.merging.root = rank.merging.group.rank_of(writer_for(*rank.plan, *owner));
        block.fetch = [&rank, last](TLContext& own, const TensorRef& from, QueryTile& tile) {
          return relay(own, rank, from, tile, last);
        };
        co_await attend_to_own_keys(tl, rank, job, block, folder);
      }
    }
  }
  co_await folder.done();
}

}  // namespace kernbench::attention
