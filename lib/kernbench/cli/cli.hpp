#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "kernbench/study/bench.hpp"

namespace kernbench {

/// The whole command line for these benches: list, topology, run, sweep and tune. Call it from `main`, before starting
/// any thread, and return what it returns: 0 done, 1 a simulation or its check failed, 2 bad input.
int run_cli(const BenchRegistry& benches, int argc, const char* const* argv);

/// The `main` of a program that runs one panel. It takes the other options of `run`, and needs none.
int run_demo(const BenchRegistry& benches, const std::string& bench, const std::string& panel, int argc,
             const char* const* argv);

/// Where a command writes, for a program that embeds the command line.
struct Console {
  std::ostream& out;
  std::ostream& err;
  /// Whether `progress` is a terminal, on which a line can be rewritten.
  bool show_progress = false;
  std::ostream& progress = err;
  /// Whether a sweep is this process's own, even under `mpirun` or `srun`.
  bool alone = false;
};

/// `run_cli` on other streams, with signals left alone. `words[0]` is the program's name.
int run_cli(const BenchRegistry& benches, const std::vector<std::string>& words, const Console& console);

}  // namespace kernbench
