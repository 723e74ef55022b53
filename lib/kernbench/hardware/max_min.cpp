#include "kernbench/hardware/max_min.hpp"

#include <algorithm>
#include <functional>

namespace kernbench::detail {

bool MaxMinSolver::add(Share& share) {
  bool alone = true;
  share.bottleneck = share.uses.front();
  for (Capacity* capacity : share.uses) {
    alone = alone && capacity->shares.empty();
    capacity->shares.push_back(&share);
    if (capacity->rate < share.bottleneck->rate) share.bottleneck = capacity;
  }
  share.narrowest = share.bottleneck;
  share.rate = alone ? share.bottleneck->rate : 0;
  if (!alone) open(share);
  return alone;
}

bool MaxMinSolver::remove(Share& share) {
  bool others = false;
  for (Capacity* capacity : share.uses) {
    std::vector<Share*>& shares = capacity->shares;
    *std::find(shares.begin(), shares.end(), &share) = shares.back();
    shares.pop_back();
    if (shares.empty()) continue;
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
  ++pass_;
  work_ += std::ssize(open_);
  touched_.clear();
  for (Share* share : open_) {
    share->settled = false;
    for (Capacity* capacity : share->uses) {
      if (std::exchange(capacity->pass, pass_) != pass_) {
        touched_.push_back(capacity);
        capacity->unsettled = 0;
      }
      ++capacity->unsettled;
    }
  }

  const auto level_of = [](const Capacity& capacity) {
    return std::max(capacity.spare, 0.0) / static_cast<double>(capacity.unsettled);
  };
  levels_.clear();
  for (std::size_t position = 0; position < touched_.size(); ++position) {
    Capacity* capacity = touched_[position];
    capacity->spare = capacity->rate;
    // Of the capacities that a Share has to itself, none can fill before its narrowest.
    if (capacity->shares.size() == 1 && capacity->shares.front()->narrowest != capacity) continue;
    if (capacity->unsettled < std::ssize(capacity->shares)) {
      for (const Share* share : capacity->shares) capacity->spare -= share->open ? 0 : share->rate;
    }
    levels_.emplace_back(level_of(*capacity), position);
  }

  // A capacity's level only rises as Shares settle elsewhere, so a stale entry is put back when it surfaces.
  std::make_heap(levels_.begin(), levels_.end(), std::greater{});
  for (std::size_t unsettled = open_.size(); unsettled > 0;) {
    std::pop_heap(levels_.begin(), levels_.end(), std::greater{});
    Capacity& lowest = *touched_[levels_.back().second];
    const double level = lowest.unsettled > 0 ? level_of(lowest) : 0;
    if (level > levels_.back().first) {
      levels_.back().first = level;
      std::push_heap(levels_.begin(), levels_.end(), std::greater{});
      continue;
    }
    levels_.pop_back();
    for (auto next = lowest.shares.begin(); lowest.unsettled > 0; ++next) {
      Share& share = **next;
      if (!share.open || std::exchange(share.settled, true)) continue;
      share.new_rate = level;
      share.bottleneck = &lowest;
      --unsettled;
      for (Capacity* capacity : share.uses) {
        capacity->spare -= level;
        --capacity->unsettled;
      }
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
