#include "kernbench/hardware/max_min.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace kernbench::detail {
namespace {

double level_of(const Capacity& capacity) { return std::max(capacity.spare, 0.0) / capacity.unsettled; }

void settle_at(Share& share, double level, Capacity& bottleneck) {
  share.settled = true;
  share.new_rate = level;
  share.bottleneck = &bottleneck;
  for (Capacity* capacity : share.uses) {
    capacity->spare -= level;
    --capacity->unsettled;
  }
}

}  // namespace

bool MaxMinSolver::add(Share& share) {
  std::size_t others = 0;
  Capacity* narrowest = share.uses.front();
  for (Capacity* capacity : share.uses) {
    others += capacity->shares.size();
    capacity->shares.push_back(&share);
    if (capacity->rate < narrowest->rate) narrowest = capacity;
  }
  share.bottleneck = narrowest;
  share.rate = others == 0 ? narrowest->rate : 0;
  if (others > 0) open(share);
  return others == 0;
}

bool MaxMinSolver::remove(Share& share) {
  bool others = false;
  for (Capacity* capacity : share.uses) {
    auto& shares = capacity->shares;
    Share* const last = shares.back();
    shares.pop_back();
    if (shares.empty()) continue;
    if (last != &share) *std::ranges::find(shares.data(), std::unreachable_sentinel, &share) = last;
    others = true;
    if (!std::exchange(capacity->relieved, true)) relieved_.push_back(capacity);
  }
  return others;
}

void MaxMinSolver::open(Share& share) {
  if (!std::exchange(share.open, true)) open_.push_back(&share);
}

void MaxMinSolver::settle() {
  for (Capacity* capacity : relieved_) {
    for (Share* share : capacity->shares) {
      if (share->bottleneck == capacity) open(*share);
    }
  }
  for (int attempt = 0;; ++attempt) {
    const std::size_t solved = open_.size();
    fill();
    open_unfair_shares();
    if (open_.size() == solved) break;
    // A change that keeps spreading gets twice the room each time, which bounds the work of starting over.
    if (attempt >= 2) open_neighbours(solved, 2 * solved);
  }
  for (Capacity* capacity : relieved_) {
    capacity->relieved = false;
    if (capacity->pass != pass_) touched_.push_back(capacity);
  }
  relieved_.clear();
}

/// Progressive filling, over what the closed Shares leave.
void MaxMinSolver::fill() {
  work_ += std::ssize(open_);
  count_open_shares();
  if (const std::size_t unsettled = find_levels()) fill_by_level(unsettled);
}

void MaxMinSolver::count_open_shares() {
  const std::uint64_t pass = ++pass_;
  touched_.clear();
  for (Share* share : open_) {
    share->settled = false;
    for (Capacity* capacity : share->uses) {
      if (std::exchange(capacity->pass, pass) == pass) {
        ++capacity->unsettled;
      } else {
        capacity->unsettled = 1;
        touched_.push_back(capacity);
      }
    }
  }
}

/// Settles the Shares that meet no other open one, and returns how many are left.
std::size_t MaxMinSolver::find_levels() {
  constexpr double none = std::numeric_limits<double>::infinity();
  levels_.clear();
  std::size_t unsettled = 0;
  std::size_t position = 0;
  for (Share* share : open_) {
    // Of the capacities on which it is the only open Share, none can fill before the lowest.
    Level own{none, 0};
    bool meets_another = false;
    for (Capacity* capacity : share->uses) {
      const bool shared = capacity->unsettled > 1;
      meets_another = meets_another || shared;
      // `touched_` is in the order of this walk, so anything else is a capacity that it has passed already.
      if (shared && (position == touched_.size() || touched_[position] != capacity)) continue;
      double spare = capacity->rate;
      if (capacity->unsettled < capacity->shares.size()) {
        for (const Share* other : capacity->shares) spare -= other->open ? 0 : other->rate;
      }
      capacity->spare = spare;
      if (shared) {
        levels_.push_back({level_of(*capacity), position});
      } else if (std::max(spare, 0.0) < own.rate) {
        own = {std::max(spare, 0.0), position};
      }
      ++position;
    }
    if (!meets_another) {
      settle_at(*share, own.rate, *touched_[own.position]);
      continue;
    }
    ++unsettled;
    if (own.rate < none) levels_.push_back(own);
  }
  return unsettled;
}

void MaxMinSolver::fill_by_level(std::size_t unsettled) {
  // A capacity's level only rises as Shares settle elsewhere, so a stale entry is put back when it surfaces.
  std::make_heap(levels_.begin(), levels_.end(), std::greater{});
  while (unsettled > 0) {
    std::pop_heap(levels_.begin(), levels_.end(), std::greater{});
    Capacity& lowest = *touched_[levels_.back().position];
    const double level = lowest.unsettled > 0 ? level_of(lowest) : 0;
    if (level > levels_.back().rate) {
      levels_.back().rate = level;
      std::push_heap(levels_.begin(), levels_.end(), std::greater{});
      continue;
    }
    levels_.pop_back();
    for (auto next = lowest.shares.begin(); lowest.unsettled > 0; ++next) {
      Share& share = **next;
      if (!share.open || share.settled) continue;
      settle_at(share, level, lowest);
      --unsettled;
    }
  }
}

/// Opens each closed Share that has lost its bottleneck, or that keeps an open one from having its own.
void MaxMinSolver::open_unfair_shares() {
  for (Capacity* capacity : touched_) {
    if (capacity->shares.size() == 1) continue;
    double highest = 0;
    double level = capacity->rate;
    bool all_open = true;
    for (const Share* share : capacity->shares) {
      all_open = all_open && share->open;
      if (!share->open || !share->settled) continue;
      highest = std::max(highest, share->new_rate);
      if (share->bottleneck == capacity) level = std::min(level, share->new_rate);
    }
    if (all_open) continue;
    const bool full = capacity->spare <= capacity->rate * (tolerance - 1);
    for (Share* share : capacity->shares) {
      if (share->open) continue;
      const bool lost = share->bottleneck == capacity && (!full || highest > share->rate * tolerance);
      if (!lost && share->rate <= level * tolerance) continue;
      share->settled = false;
      open(*share);
    }
  }
}

/// Opens outwards from `open_[from]` until `until` Shares are open.
void MaxMinSolver::open_neighbours(std::size_t from, std::size_t until) {
  ++pass_;
  for (std::size_t next = from; next < open_.size() && open_.size() < until; ++next) {
    for (Capacity* capacity : open_[next]->uses) {
      if (std::exchange(capacity->pass, pass_) == pass_) continue;
      for (Share* share : capacity->shares) open(*share);
    }
  }
}

}  // namespace kernbench::detail
