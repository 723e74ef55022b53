#include "kernbench/analysis/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ostream>

#include "kernbench/config/document.hpp"

namespace kernbench::detail {
namespace {

/// The format's unit. Printed with the fewest digits that read back the same, so picoseconds survive.
double trace_us(Duration time) { return static_cast<double>(time.count()) / 1e6; }

/// Viewers that add start and length in floating point must not find a slice reaching into the next.
double length_us(Time start, Time end) {
  const double length = trace_us(end - start);
  if (trace_us(start) + length <= trace_us(end)) return length;
  return std::max(std::nextafter(trace_us(end), 0.0) - trace_us(start), 0.0);
}

Index truncated_ns(double us) { return static_cast<Index>(us * 1000.0); }
Index rounded_ns(double us) { return std::llround(us * 1000.0); }

constexpr Index lanes_per_track_order = 100'000;

}  // namespace

TraceFile::TraceFile(std::ostream& out) : out_(out) { out_ << R"({"displayTimeUnit":"ns","traceEvents":[)"; }

template <class... Args>
void TraceFile::write(std::string_view format, const Args&... args) {
  event_ = empty_ ? "\n" : ",\n";
  empty_ = false;
  fmt::vformat_to(std::back_inserter(event_), format, fmt::make_format_args(args...));
  out_ << event_;
}

Index TraceFile::add_process(std::string_view name, Index order) {
  const Index pid = ++last_id_;
  write(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})", pid, name);
  write(R"({{"ph":"M","name":"process_sort_index","pid":{},"args":{{"sort_index":{}}}}})", pid, order);
  return pid;
}

// Perfetto converts a slice's start and its length to whole nanoseconds separately, and drops a slice that then
// crosses another. So two that only touch may still need separate lanes.
TraceFile::Track::Lane& TraceFile::free_lane(Track& track, Time start) {
  const double us = trace_us(start);
  for (Track::Lane& lane : track.lanes) {
    if (lane.end <= start && lane.truncated_end <= truncated_ns(us) && lane.rounded_end <= rounded_ns(us)) return lane;
  }
  const auto number = static_cast<Index>(track.lanes.size()) + 1;
  const Index tid = ++last_id_;
  write(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}{}"}}}})", track.pid, tid, track.name,
        number == 1 ? "" : fmt::format(" #{}", number));
  write(R"({{"ph":"M","name":"thread_sort_index","pid":{},"tid":{},"args":{{"sort_index":{}}}}})", track.pid, tid,
        track.order * lanes_per_track_order + number);
  return track.lanes.emplace_back(Track::Lane{.tid = tid});
}

TraceFile::Anchor TraceFile::slice(Track& track, std::string_view name, Time start, Time end, std::string_view args) {
  Track::Lane& lane = free_lane(track, start);
  lane.end = end;
  const double from = trace_us(start);
  const double length = length_us(start, end);
  lane.truncated_end = truncated_ns(from) + truncated_ns(length);
  lane.rounded_end = rounded_ns(from) + rounded_ns(length);
  write(R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})", json_string(name),
        track.name, track.pid, lane.tid, from, length, args);
  return {track.pid, lane.tid, start};
}

void TraceFile::arrow(const Anchor& from, const Anchor& to) {
  ++arrows_;
  write(R"({{"ph":"s","name":"message","cat":"message","id":{},"pid":{},"tid":{},"ts":{}}})", arrows_, from.pid,
        from.tid, trace_us(from.start));
  write(R"({{"ph":"f","bp":"e","name":"message","cat":"message","id":{},"pid":{},"tid":{},"ts":{}}})", arrows_, to.pid,
        to.tid, trace_us(to.start));
}

void TraceFile::counter(Index pid, std::string_view name, Time time, Bytes bytes) {
  write(R"({{"ph":"C","name":"{}","pid":{},"ts":{},"args":{{"bytes":{}}}}})", name, pid, trace_us(time), bytes);
}

void TraceFile::close() { out_ << "\n]}\n" << std::flush; }

}  // namespace kernbench::detail
