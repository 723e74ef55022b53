#include "kernbench/sim/event_queue.hpp"

#include <algorithm>

namespace kernbench::detail {

bool EventQueue::empty() const {
  const auto unused = [](const Bucket& bucket) { return bucket.events.empty(); };
  return ready_.empty() && last_.empty() && lone_.empty() && std::all_of(buckets_.begin(), buckets_.end(), unused);
}

void EventQueue::push_among_others(Event& event) {
  if (!lone_.empty()) place(lone_.pop_front());
  place(event);
}

Event* EventQueue::take_earliest(Bucket& bucket, Time limit) {
  IntrusiveList<Event>& events = bucket.events;
  // The lower bound is known to be exact if the first event is at it.
  if (bucket.earliest != ticks(events.front().time)) {
    bucket.earliest = bucket.latest;
    for (const Event& event : events) bucket.earliest = std::min(bucket.earliest, ticks(event.time));
  }
  const Time earliest{bucket.earliest};
  if (earliest > limit) return nullptr;
  now_ = earliest;
  if (bucket.earliest == bucket.latest) ready_.splice(events);
  while (!events.empty()) place(events.pop_front());
  return &ready_.pop_front();
}

}  // namespace kernbench::detail
