#include "kernbench/cli/progress_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

namespace kernbench::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";
constexpr std::chrono::milliseconds redraw_interval{100};
/// With no more than this many, every step is drawn, since the next may be long in coming.
constexpr Index few_steps = 1000;

constexpr std::chrono::seconds long_enough_to_read{1};
/// A line that wrapped could not be erased, so only its end is shown.
constexpr std::size_t widest_line = 79;
constexpr double minutes = 90;

double seconds_left(const LaunchProgress& progress) {
  return std::min(progress.host_seconds * (1 - *progress.share) / *progress.share, 1e12);
}

std::string rough_duration(Index seconds) {
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds % 3600 / 60);
}

}  // namespace

std::string progress_text(Progress progress, const std::string& unit, double elapsed_seconds) {
  std::string text = fmt::format("{} of {} {}", progress.done, progress.total, unit);
  if (progress.done == 0 || progress.done == progress.total) return text;
  const double left =
      elapsed_seconds * static_cast<double>(progress.total - progress.done) / static_cast<double>(progress.done);
  return fmt::format("{}, {} left", text, rough_duration(static_cast<Index>(std::ceil(left))));
}

std::string launch_progress_text(std::string_view panel, const LaunchProgress& progress, bool hints) {
  const std::string name = fmt::format("{}, {}: ", panel, progress.kernel);
  if (!progress.share || *progress.share <= 0)
    return name + rough_duration(std::llround(progress.host_seconds)) + " so far";
  const double left = seconds_left(progress);
  return fmt::format("{}{:.0f}% done, {} left{}", name, std::floor(100 * *progress.share),
                     rough_duration(std::llround(std::ceil(left))),
                     hints && left >= minutes ? "; --estimate answers in seconds" : "");
}

ProgressListener ProgressLine::listener() {
  return [this](Progress progress) {
    const Clock::time_point now = Clock::now();
    if (progress.done == 0) start_ = now;
    progress_ = progress;
    if (progress.done < progress.total) print_rows_if_slow();
    if (shown_ && progress.total > few_steps && now - shown_at_ < redraw_interval) return;
    draw(progress_text(progress, unit_, std::chrono::duration<double>(now - start_).count()));
  };
}

void ProgressLine::show_launch(std::string_view panel, const LaunchProgress& progress, bool hints) {
  print_rows_if_slow();
  // Each panel that runs has its say for a while, so that the line can be read.
  if (shown_ && Clock::now() - shown_at_ < long_enough_to_read) return;
  const std::string text = launch_progress_text(panel, progress, hints);
  draw(fmt::format("{} of {} {}; {}", progress_.done, progress_.total, unit_, text));
  const bool takes_minutes =
      progress.share.value_or(0) > 0 && progress.host_seconds >= 2 && seconds_left(progress) >= minutes;
  if (!console_.show_progress && hints && takes_minutes && !std::exchange(hinted_, true))
    console_.progress << text << std::endl;
}

void ProgressLine::print_rows_if_slow() {
  if (finished_rows_.empty() || Clock::now() - start_ < long_enough_to_read) return;
  erase();
  for (const std::string& row : std::exchange(finished_rows_, {})) console_.progress << row << std::endl;
}

void ProgressLine::draw(const std::string& text) {
  if (!console_.show_progress) return;
  shown_ = true;
  shown_at_ = Clock::now();
  console_.progress << fmt::format("{}{}", erase_line, text.substr(text.size() - std::min(text.size(), widest_line)))
                    << std::flush;
}

void ProgressLine::erase() {
  if (std::exchange(shown_, false)) console_.progress << erase_line << std::flush;
}

}  // namespace kernbench::cli
