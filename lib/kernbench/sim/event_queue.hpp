#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "kernbench/sim/event.hpp"

namespace kernbench::detail {

/// A radix heap in base 256: constant-time insertion and cancellation, and equal times keep their order.
///
/// An event sits at the level of the highest digit in which its time differs from the clock. When the clock moves,
/// only the earliest bucket needs sorting again, into lower levels.
class EventQueue {
 public:
  [[nodiscard]] Time now() const { return now_; }

  /// `event.time` is not before `now()`.
  void push(Event& event) {
    if (used_words_ == 0 && event.time != now_ && lone_.empty()) return lone_.push_back(event);
    push_among_others(event);
  }

  void push_ready(Event& event) { ready_.push_back(event); }
  void push_next(Event& event) { ready_.push_front(event); }
  void push_last(Event& event) { last_.push_back(event); }

  /// Removes the earliest event and moves the clock to it. Null if there is none up to `limit`.
  Event* pop(Time limit) {
    if (!ready_.empty()) return pop_ready();
    return last_.empty() ? advance(limit) : &last_.pop_front();
  }

  [[nodiscard]] bool empty() const;
  /// Of all its events, in no order.
  [[nodiscard]] std::vector<std::uint64_t> causes() const;

 private:
  static constexpr unsigned digit_bits = 8;
  static constexpr std::uint64_t digits = 1U << digit_bits;
  static constexpr unsigned levels = 8;
  static constexpr std::uint64_t word_bits = 64;
  static constexpr std::uint64_t no_time = ~std::uint64_t{0};

  struct Bucket {
    IntrusiveList<Event> events;
    /// Bounds on their times, which a cancellation leaves loose. In ticks: g++ 12 branches on Durations.
    std::uint64_t earliest = 0;
    std::uint64_t latest = 0;
  };

  static std::uint64_t ticks(Time time) { return static_cast<std::uint64_t>(time.count()); }

  void place(Event& event) {
    const std::uint64_t time = ticks(event.time);
    if (time == recent_time_) return recent_->push_back(event);
    const std::uint64_t differing = time ^ ticks(now_);
    if (differing == 0) return push_ready(event);
    const std::uint64_t shift = (std::bit_width(differing) - 1) & ~std::uint64_t{digit_bits - 1};
    const std::uint64_t place = shift * (digits / digit_bits) + (time >> shift) % digits;
    Bucket& bucket = buckets_[place];
    if (bucket.events.empty()) {
      bucket.earliest = bucket.latest = time;
      used_buckets_[place / word_bits] |= std::uint64_t{1} << (place % word_bits);
      used_words_ |= 1U << (place / word_bits);
    } else {
      bucket.earliest = std::min(bucket.earliest, time);
      bucket.latest = std::max(bucket.latest, time);
    }
    bucket.events.push_back(event);
    recent_time_ = time;
    recent_ = &bucket.events;
  }

  /// Hundreds of PEs in step take turns, so an event's state has usually left the host's nearest caches. It is fetched
  /// two events ahead, and the start of its coroutine's frame, which only the event can tell, one ahead.
  Event* pop_ready() {
    Event& event = ready_.pop_front();
    if (!ready_.empty() && &ready_.front() != prefetched_) {
      auto next = ready_.begin();
      prefetched_ = &*next;
      prefetch<2>(prefetched_->coroutine.address());
      ++next;
      prefetch<8>(next.node);
    }
    return &event;
  }

  /// `start` may be null, or point to something shorter.
  template <std::size_t Lines>
  [[gnu::always_inline]] static void prefetch(const void* start) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Lines; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + i * cache_line));  // NOLINT(performance-no-int-to-ptr)
    }
  }

  Event* advance(Time limit) {
    if (!lone_.empty()) return lone_.front().time > limit ? nullptr : take_only(lone_);
    while (used_words_ != 0) {
      const auto word = static_cast<unsigned>(std::countr_zero(used_words_));
      std::uint64_t& used = used_buckets_[word];
      Bucket& bucket = buckets_[word * word_bits + static_cast<unsigned>(std::countr_zero(used))];
      if (Time{bucket.latest} > limit && starts_after(bucket, limit)) return nullptr;
      used &= used - 1;
      recent_time_ = no_time;
      if (used == 0) used_words_ &= ~(1U << word);
      if (bucket.events.empty()) continue;  // Cancellation leaves a bucket marked as used.
      if (bucket.events.has_one()) return take_only(bucket.events);
      spread(bucket);
      if (!ready_.empty()) return pop_ready();
    }
    return nullptr;
  }

  Event* take_only(IntrusiveList<Event>& events) {
    now_ = events.front().time;
    return &events.pop_front();
  }

  void push_among_others(Event& event);
  /// Whether it has events, and all are later than `limit`.
  static bool starts_after(const Bucket& bucket, Time limit);
  /// Moves the clock to the bucket's lower bound, where there may be no event any more, and empties it into lower
  /// levels.
  void spread(Bucket& bucket);

  Time now_{};
  IntrusiveList<Event> ready_;
  IntrusiveList<Event> last_;
  /// A future event needs no bucket while it is the only one.
  IntrusiveList<Event> lone_;
  /// PEs in step schedule one time again and again, so its bucket is remembered until the clock next moves.
  std::uint64_t recent_time_ = no_time;
  IntrusiveList<Event>* recent_ = nullptr;
  const Event* prefetched_ = nullptr;
  /// A bit for each word of `used_buckets_` that is not zero, which has a bit for each bucket.
  std::uint32_t used_words_ = 0;
  std::array<std::uint64_t, levels * digits / word_bits> used_buckets_{};
  /// Earliest first: level by level, and digit by digit.
  std::array<Bucket, levels * digits> buckets_;
};

}  // namespace kernbench::detail
