#include "kernbench/runtime/watchdog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "kernbench/base/interrupt.hpp"
#include "kernbench/tl/stall_report.hpp"

namespace kernbench::detail {
namespace {

/// How often to look, also for a deadlock that background coroutines are hiding.
constexpr Index events_between_looks = 1 << 16;
constexpr std::chrono::milliseconds between_reports{200};

/// The mean over the PEs that are in a marked loop, or else in a tiled composite command.
std::optional<double> share_done(const Runner& runner) {
  std::map<PeId, double> shares;
  for (const Actor& actor : runner.actors()) {
    if (const double share = actor.loops().share_done(); share >= 0) shares.try_emplace(actor.state().id(), share);
  }
  for (const Actor& actor : runner.actors()) {
    for (const Issued& command : actor.state().unfinished()) {
      if (command.plan == nullptr || command.plan->output_tiles == 1) continue;
      const auto begun = static_cast<double>(command.plan->outputs_begun);
      shares.try_emplace(actor.state().id(), begun / static_cast<double>(command.plan->output_tiles));
    }
  }
  double sum = 0;
  for (const auto& entry : shares) sum += entry.second;
  return shares.empty() ? std::nullopt : std::optional{sum / static_cast<double>(shares.size())};
}

bool in_declared_composite(const Runner& runner) {
  for (const Actor& actor : runner.actors()) {
    for (const Issued& command : actor.state().unfinished()) {
      if (command.plan != nullptr && command.plan->declared) return true;
    }
  }
  return false;
}

}  // namespace

Watchdog::Watchdog(Runner& runner, const ContextOptions& options)
    : runner_(runner), options_(options), time_{runner.simulation().now()}, events_{runner.simulation().events()} {}

Simulation::Until Watchdog::next() const {
  const Limits& limits = options_.limits;
  return {time_.from + std::min(limits.time, end_of_time - time_.from),
          std::min(limits.events - (runner_.simulation().events() - events_.from), events_between_looks)};
}

void Watchdog::give_up(Time when, const std::string& why) const {
  throw KernelError(
      fmt::format("kernel '{}' at {}: {}{}", runner_.name(), format_ns(when), why, describe_waits(runner_)));
}

bool Watchdog::renews(Index& rounds) const {
  return std::exchange(rounds, runner_.census().declared_rounds) < runner_.census().declared_rounds ||
         in_declared_composite(runner_);
}

void Watchdog::look(Simulation::Stop stop) {
  throw_if_interrupted();
  const Limits& limits = options_.limits;
  const Simulation& sim = runner_.simulation();
  if (stop == Simulation::Stop::time_limit) {
    if (limits.time != Limits{}.time || next().time == end_of_time || !renews(time_.rounds)) {
      give_up(sim.now(),
              fmt::format("it would pass the limit of {} of simulated time; if it is meant to run that long, "
                          "raise --max-time-ns (in the library, limits.time)",
                          format_ns(limits.time)));
    }
    time_.from = next().time;
  }
  if (sim.events() - events_.from >= limits.events) {
    if (limits.events != Limits{}.events || !renews(events_.rounds)) {
      give_up(sim.now(), fmt::format("it is still running at the limit of {} events; if it is meant to run that long, "
                                     "raise --max-events (in the library, limits.events)",
                                     limits.events));
    }
    events_.from = sim.events();
  }
  if (options_.on_progress) report();
}

void Watchdog::report() {
  const Clock::time_point now = Clock::now();
  if (now - reported_ < between_reports) return;
  reported_ = now;
  options_.on_progress({runner_.name(), runner_.census().sampling() ? std::nullopt : share_done(runner_),
                        std::chrono::duration<double>(now - began_).count()});
}

}  // namespace kernbench::detail
