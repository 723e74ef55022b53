#include "kernbench/hardware/max_min.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace kernbench::detail {
namespace {

constexpr double tolerance = MaxMinSolver::tolerance;
constexpr double unlimited = std::numeric_limits<double>::infinity();

bool overloaded(const Capacity& capacity) { return capacity.load > capacity.rate * tolerance; }

double equal_part(const Capacity& capacity) { return capacity.rate / static_cast<double>(capacity.shares.size()); }

/// The rate at which it is full, if the Shares that it holds take that and no other takes more.
double level_of(Capacity& capacity) {
  double others = 0;
  double fastest = 0;
  double load = 0;
  for (const Share* share : capacity.shares) {
    const double rate = share->bottleneck == &capacity ? 0 : share->new_rate;
    others += rate;
    load += share->new_rate;
    fastest = std::max(fastest, rate);
  }
  capacity.load = load;  // Without the rounding that it has gathered.
  if (capacity.held == 0 && !overloaded(capacity)) return unlimited;
  double level = capacity.held > 0 ? (capacity.rate - others) / capacity.held : 0;
  if (fastest <= level * tolerance) return level;

  // Each guess is too low, and what the Shares below it leave gives a higher one.
  level = std::max(level, equal_part(capacity));
  for (std::size_t before = 0;;) {
    double slower = 0;
    std::size_t count = 0;
    for (const Share* share : capacity.shares) {
      const bool below = share->bottleneck != &capacity && share->new_rate < level;
      slower += below ? share->new_rate : 0;
      count += below ? 1 : 0;
    }
    if (count == capacity.shares.size()) return level;
    level = (capacity.rate - slower) / static_cast<double>(capacity.shares.size() - count);
    if (count <= std::exchange(before, count)) return level;
  }
}

/// About what a Share that has just come could have of it.
double offer_of(const Capacity& capacity) {
  if (capacity.held > 0)
    return (capacity.level * capacity.held + std::max(capacity.rate - capacity.load, 0.0)) / (capacity.held + 1);
  return std::max(capacity.rate - capacity.load, equal_part(capacity));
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
  if (others == 0) {
    share.bottleneck = narrowest;
    share.rate = share.new_rate = narrowest->level = narrowest->rate;
    narrowest->held = 1;
    for (Capacity* capacity : share.uses) capacity->load = share.rate;
    return true;
  }

  double least = unlimited;
  for (Capacity* capacity : share.uses) {
    const double offer = std::max(offer_of(*capacity), equal_part(*capacity));
    if (offer >= least) continue;
    least = offer;
    share.bottleneck = capacity;
  }
  ++share.bottleneck->held;
  share.rate = share.new_rate = 0;
  enqueue(*share.bottleneck, least);
  move(share, least);
  return false;
}

bool MaxMinSolver::remove(Share& share) {
  --share.bottleneck->held;
  bool others = false;
  for (Capacity* capacity : share.uses) {
    auto& shares = capacity->shares;
    Share* const last = shares.back();
    shares.pop_back();
    capacity->load = shares.empty() ? 0 : capacity->load - share.new_rate;
    if (shares.empty()) continue;
    if (last != &share) *std::ranges::find(shares.data(), std::unreachable_sentinel, &share) = last;
    others = true;
    if (capacity->held > 0) enqueue(*capacity, capacity->level);
    if (tracking_) touch(*capacity);
  }
  return others;
}

void MaxMinSolver::enqueue(Capacity& capacity, double level) {
  if (std::exchange(capacity.queued, true)) return;
  queue_.push_back({level, entries_++, &capacity});
  std::push_heap(queue_.begin(), queue_.end(), std::greater{});
}

void MaxMinSolver::settle() {
  while (!queue_.empty()) {
    std::pop_heap(queue_.begin(), queue_.end(), std::greater{});
    Capacity& capacity = *queue_.back().capacity;
    queue_.pop_back();
    capacity.queued = false;
    if (capacity.held == 0 && !overloaded(capacity)) continue;
    const double level = level_of(capacity);
    if (level == unlimited) continue;
    // What overloads it may yet be slowed by a lower one.
    if (capacity.held == 0 && !queue_.empty() && queue_.front().level < level) {
      enqueue(capacity, level);
    } else {
      level_out(capacity, level);
    }
  }
  if (!tracking_) return;
  for (const Share* share : moved_) {
    for (Capacity* capacity : share->uses) touch(*capacity);
  }
  for (Capacity* capacity : touching_) capacity->touched = false;
  std::swap(touched_, touching_);
  touching_.clear();
}

void MaxMinSolver::level_out(Capacity& capacity, double level) {
  capacity.level = level;
  capacity.queued = true;  // Its own moves leave it in balance.
  for (Share* share : capacity.shares) {
    if (share->bottleneck == &capacity ? equal(share->new_rate, level) : share->new_rate <= level * tolerance) continue;
    Capacity& former = *std::exchange(share->bottleneck, &capacity);
    --former.held;
    ++capacity.held;
    move(*share, level);
  }
  capacity.queued = false;
}

void MaxMinSolver::move(Share& share, double rate) {
  ++work_;
  if (!std::exchange(share.moved, true)) moved_.push_back(&share);
  const double change = rate - std::exchange(share.new_rate, rate);
  for (Capacity* capacity : share.uses) {
    capacity->load += change;
    if (capacity->queued || (capacity->held == 0 && !overloaded(*capacity))) continue;
    enqueue(*capacity, capacity->held > 0 ? capacity->level : equal_part(*capacity));
  }
}

void MaxMinSolver::touch(Capacity& capacity) {
  if (!std::exchange(capacity.touched, true)) touching_.push_back(&capacity);
}

}  // namespace kernbench::detail
