// Internal: not installed.
#pragma once

#include <chrono>

#include "kernbench/runtime/context_options.hpp"
#include "kernbench/tl/runner.hpp"

namespace kernbench::detail {

/// Looks at a launch now and then: it reports how far it has come, and stops one that may never end.
class Watchdog {
 public:
  Watchdog(Runner& runner, const ContextOptions& options);

  /// How far the simulation may run before the next look.
  [[nodiscard]] Simulation::Until next() const;
  /// Throws KernelError at a limit.
  void look(Simulation::Stop stop);
  [[noreturn]] void give_up(Time when, const std::string& why) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// A limit, and the count of declared rounds when it began.
  template <class T>
  struct Allowance {
    T from;
    Index rounds = 0;
  };

  [[nodiscard]] bool renews(Index& rounds) const;
  void report();

  Runner& runner_;
  const ContextOptions& options_;
  Allowance<Time> time_;
  Allowance<Index> events_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point reported_ = began_;
};

}  // namespace kernbench::detail
