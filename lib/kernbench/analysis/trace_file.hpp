#pragma once

// Internal: not installed.

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

/// The Chrome trace-event format, with no knowledge of the machine.
class TraceFile {
 public:
  /// Where a slice was drawn.
  struct Anchor {
    Index pid = 0;
    Index tid = 0;
    Time start{};
  };

  /// A row of a process. It takes as many lanes (threads, to a viewer) as its slices need not to overlap.
  struct Track {
    struct Lane {
      Index tid = 0;
      Time end{};
      /// `end` in whole nanoseconds, as viewers that truncate and viewers that round work it out.
      Index truncated_end = 0;
      Index rounded_end = 0;
    };

    Index pid = 0;
    /// Needs no escaping.
    std::string_view name;
    /// Its place among the process's tracks.
    Index order = 0;
    std::vector<Lane> lanes{};
  };

  explicit TraceFile(std::ostream& out);

  /// Gives the new process's id. `name` needs no escaping.
  Index add_process(std::string_view name, Index order);
  /// `args` are the members of a JSON object.
  Anchor slice(Track& track, std::string_view name, Time start, Time end, std::string_view args);
  void arrow(const Anchor& from, const Anchor& to);
  void counter(Index pid, std::string_view name, Time time, Bytes bytes);
  void close();

 private:
  Track::Lane& free_lane(Track& track, Time start);
  template <class... Args>
  void write(std::string_view format, const Args&... args);

  std::ostream& out_;
  bool empty_ = true;
  /// Perfetto keeps processes and threads in one range of ids, in which 0 is special.
  Index last_id_ = 0;
  Index arrows_ = 0;
  std::string event_;
};

}  // namespace kernbench::detail
