#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernbench/sim/event.hpp"

namespace kernbench::detail {

/// A radix heap in base 64: constant-time insertion and cancellation, and equal times keep their order.
///
/// An event sits at the level of the highest digit in which its time differs from the clock. When the clock moves,
/// only the earliest bucket needs sorting again, into lower levels.
class EventQueue {
 public:
  [[nodiscard]] Time now() const { return now_; }

  /// `event.time` is not before `now()`.
  void push(Event& event) {
    const auto time = static_cast<std::uint64_t>(event.time.count());
    const std::uint64_t differing = time ^ static_cast<std::uint64_t>(now_.count());
    if (differing == 0) return push_ready(event);
    const unsigned level = static_cast<unsigned>(63 - std::countl_zero(differing)) / digit_bits;
    const std::uint64_t digit = (time >> (level * digit_bits)) % digits;
    buckets_[level][digit].push_back(event);
    used_digits_[level] |= std::uint64_t{1} << digit;
    used_levels_ |= 1U << level;
  }

  void push_ready(Event& event) { ready_.push_back(event); }
  void push_last(Event& event) { last_.push_back(event); }

  /// Removes the earliest event and moves the clock to it. Null if there is none up to `limit`.
  Event* pop(Time limit) {
    if (!ready_.empty()) return &ready_.pop_front();
    return last_.empty() ? advance(limit) : &last_.pop_front();
  }

  [[nodiscard]] bool empty() const;

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned digits = 1U << digit_bits;
  static constexpr unsigned levels = 11;

  Event* advance(Time limit) {
    while (used_levels_ != 0) {
      const auto level = static_cast<unsigned>(std::countr_zero(used_levels_));
      std::uint64_t& used = used_digits_[level];
      IntrusiveList<Event>& bucket = buckets_[level][static_cast<unsigned>(std::countr_zero(used))];
      Event* earliest = nullptr;
      if (!bucket.empty()) {  // Cancellation leaves a bucket marked as used.
        earliest = bucket.has_one() ? take_only(bucket, limit) : take_earliest(bucket, limit);
        if (earliest == nullptr) return nullptr;
      }
      used &= used - 1;
      if (used == 0) used_levels_ &= ~(1U << level);
      if (earliest != nullptr) return earliest;
    }
    return nullptr;
  }

  Event* take_only(IntrusiveList<Event>& bucket, Time limit) {
    if (bucket.front().time > limit) return nullptr;
    now_ = bucket.front().time;
    return &bucket.pop_front();
  }

  /// Empties `bucket` into lower levels.
  Event* take_earliest(IntrusiveList<Event>& bucket, Time limit);

  Time now_{};
  IntrusiveList<Event> ready_;
  IntrusiveList<Event> last_;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, levels> used_digits_{};
  std::array<std::array<IntrusiveList<Event>, digits>, levels> buckets_;
};

}  // namespace kernbench::detail
