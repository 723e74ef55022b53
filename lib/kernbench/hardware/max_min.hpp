#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

struct Share;

/// Something with a rate that Shares divide among themselves.
struct Capacity {
  double rate = 0;

  // The solver's.
  /// The sum of its Shares' `new_rate`.
  double load = 0;
  /// How many Shares have it as their bottleneck, and their rate.
  double level = 0;
  std::uint32_t held = 0;
  bool queued = false;
  bool touched = false;

  boost::container::small_vector<Share*, 2> shares;
};

/// One claim on several capacities at once.
struct Share {
  std::span<Capacity* const> uses;
  double rate = 0;
  /// A full capacity on which no other Share has a higher rate. An allocation is max-min fair exactly when every
  /// Share has one.
  Capacity* bottleneck = nullptr;

  // The solver's.
  double new_rate = 0;
  bool moved = false;
};

/// Keeps Shares max-min fair as they come and go, at a cost that follows the rates that change.
///
/// A capacity is out of balance if it is overloaded, or if its load changes while it is some Share's bottleneck. To
/// level it is to give those Shares, and any faster ones, equal parts of what the slower ones leave, which may put
/// other capacities out of balance. Only slower Shares decide a level, so the solver takes the lowest first, and seldom
/// comes back to one. It ends in any order: the lowest true level is final once it has been worked out, then the next.
class MaxMinSolver {
 public:
  /// Rates within this ratio are equal.
  static constexpr double tolerance = 1 + 1e-11;

  /// True if `share` meets no other, in which case it has its rate already. Otherwise `solve` gives it one, and it
  /// may not be removed before.
  bool add(Share& share);
  /// True if others remain on its capacities, so that `solve` is due.
  bool remove(Share& share);

  /// Calls `changed(share)` for each Share whose `new_rate` differs from its `rate`, and then makes it so.
  template <class Changed>
  void solve(Changed changed) {
    settle();
    for (Share* share : moved_) {
      share->moved = false;
      if (equal(share->new_rate, share->rate)) continue;
      changed(*share);
      share->rate = share->new_rate;
    }
    moved_.clear();
  }

  /// From now on, `touched` gives the capacities whose load the last `solve` may have changed.
  void track_touched() { tracking_ = true; }
  [[nodiscard]] std::span<Capacity* const> touched() const { return touched_; }
  /// How many rates it has worked out, in all.
  [[nodiscard]] Index work() const { return work_; }

 private:
  /// A capacity that is out of balance. Of equal levels, the earlier goes first.
  struct Entry {
    double level;
    Index order;
    Capacity* capacity;

    bool operator>(const Entry& other) const {
      return level != other.level ? level > other.level : order > other.order;
    }
  };

  static bool equal(double a, double b) { return a <= b * tolerance && b <= a * tolerance; }

  void settle();
  void enqueue(Capacity& capacity, double level);
  void level_out(Capacity& capacity, double level);
  void move(Share& share, double rate);
  void touch(Capacity& capacity);

  std::vector<Entry> queue_;
  Index entries_ = 0;
  std::vector<Share*> moved_;
  bool tracking_ = false;
  std::vector<Capacity*> touching_;
  std::vector<Capacity*> touched_;
  Index work_ = 0;
};

}  // namespace kernbench::detail
