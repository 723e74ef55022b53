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
  boost::container::small_vector<Share*, 2> shares;

  // The solver's working state.
  std::uint64_t pass = 0;
  double spare = 0;
  std::uint32_t unsettled = 0;
  bool relieved = false;
};

/// One claim on several capacities at once.
struct Share {
  std::span<Capacity* const> uses;
  double rate = 0;
  /// A full capacity on which no other Share has a higher rate. An allocation is max-min fair exactly when every
  /// Share has one.
  Capacity* bottleneck = nullptr;

  // The solver's working state.
  double new_rate = 0;
  bool open = false;
  bool settled = false;
};

/// Keeps Shares max-min fair as they come and go, at a cost that follows how far a change spreads.
///
/// It opens the Shares that a change touches, and solves for those alone with all others held at their rates. If that
/// leaves any Share without a bottleneck, it opens more and tries again.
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
    for (Share* share : open_) {
      share->open = false;
      if (share->new_rate <= share->rate * tolerance && share->rate <= share->new_rate * tolerance) continue;
      changed(*share);
      share->rate = share->new_rate;
    }
    open_.clear();
  }

  /// The capacities whose load the last `solve` may have changed.
  [[nodiscard]] std::span<Capacity* const> touched() const { return touched_; }
  /// How many rates it has worked out, in all.
  [[nodiscard]] Index work() const { return work_; }

 private:
  /// The rate at which `touched_[position]` would fill. Of equal ones, the earlier fills first.
  struct Level {
    double rate;
    std::size_t position;

    bool operator>(const Level& other) const {
      return rate != other.rate ? rate > other.rate : position > other.position;
    }
  };

  void open(Share& share);
  void settle();
  void fill();
  void count_open_shares();
  std::size_t find_levels();
  void fill_by_level(std::size_t unsettled);
  void open_unfair_shares();
  void open_neighbours(std::size_t from, std::size_t until);

  std::vector<Share*> open_;
  std::vector<Capacity*> relieved_;
  std::vector<Capacity*> touched_;
  std::vector<Level> levels_;
  std::uint64_t pass_ = 0;
  Index work_ = 0;
};

}  // namespace kernbench::detail
