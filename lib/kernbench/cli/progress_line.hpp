#pragma once
// Internal: not installed.

#include <chrono>
#include <string>

#include "kernbench/cli/commands.hpp"

namespace kernbench::cli {

/// "12 of 40 points, 1 min 5 s left".
std::string progress_text(Progress progress, const std::string& unit, double elapsed_seconds);

/// One line of a terminal that is rewritten as work goes on, and erased at the end. Elsewhere it prints nothing.
class ProgressLine {
 public:
  /// `unit` is a plural: "panels".
  ProgressLine(const Console& console, std::string unit) : console_(console), unit_(std::move(unit)) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  /// Valid while this lives.
  [[nodiscard]] ProgressListener listener();
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  Console console_;
  std::string unit_;
  Clock::time_point start_;
  Clock::time_point shown_at_;
  bool shown_ = false;
};

}  // namespace kernbench::cli
