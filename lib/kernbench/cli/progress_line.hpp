#pragma once
// Internal: not installed.

#include <chrono>
#include <string>
#include <vector>

#include "kernbench/cli/cli.hpp"
#include "kernbench/study/progress.hpp"

namespace kernbench::cli {

/// "12 of 40 points, 1 min 5 s left".
std::string progress_text(Progress progress, const std::string& unit, double elapsed_seconds);

/// "blocked, gemm: 12% done, 3 min 5 s left; --estimate answers in seconds". The hint is for minutes.
std::string launch_progress_text(std::string_view panel, const LaunchProgress& progress, bool hints);

/// One line of a terminal that is rewritten as work goes on, and erased at the end. Elsewhere it prints only what
/// stays: the rows that finish while others take long, and once that a launch will take minutes.
class ProgressLine {
 public:
  /// `unit` is a plural: "panels".
  ProgressLine(const Console& console, std::string unit) : console_(console), unit_(std::move(unit)) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  /// Valid while this lives.
  [[nodiscard]] ProgressListener listener();
  /// `hints` is whether an estimate is worth suggesting.
  void show_launch(std::string_view panel, const LaunchProgress& progress, bool hints);
  /// Prints it once the work has taken a second, unless all is done by then.
  void note_row(std::string text) { finished_rows_.push_back(std::move(text)); }
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const std::string& text);
  void print_rows_if_slow();

  Console console_;
  std::string unit_;
  Clock::time_point start_;
  Clock::time_point shown_at_;
  bool shown_ = false;
  bool hinted_ = false;
  Progress progress_;
  std::vector<std::string> finished_rows_;
};

}  // namespace kernbench::cli
