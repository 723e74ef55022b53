#include "kernbench/sim/event_queue.hpp"

#include <algorithm>

namespace kernbench::detail {

bool EventQueue::empty() const {
  for (const auto& level : buckets_) {
    if (!std::all_of(level.begin(), level.end(), [](const auto& bucket) { return bucket.empty(); })) return false;
  }
  return ready_.empty() && last_.empty();
}

Event* EventQueue::take_earliest(IntrusiveList<Event>& bucket, Time limit) {
  Time earliest = Time::max();
  Time latest = Time::min();
  for (const Event& event : bucket) {
    earliest = std::min(earliest, event.time);
    latest = std::max(latest, event.time);
  }
  if (earliest > limit) return nullptr;
  now_ = earliest;
  if (earliest == latest) ready_.splice(bucket);
  while (!bucket.empty()) push(bucket.pop_front());
  return &ready_.pop_front();
}

}  // namespace kernbench::detail
