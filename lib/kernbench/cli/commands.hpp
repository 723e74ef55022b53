#pragma once
// Internal: not installed.

#include <iosfwd>

#include "kernbench/cli/arguments.hpp"
#include "kernbench/cli/cli.hpp"

namespace kernbench::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

// Each returns the exit status, or throws.

int list_command(const BenchRegistry& benches, const Arguments& args, const Console& console);
int topology_command(const Arguments& args, const Console& console);
int run_command(const BenchRegistry& benches, const Arguments& args, const Console& console);
int sweep_command(const BenchRegistry& benches, const Arguments& args, const Console& console);
int tune_command(const BenchRegistry& benches, const Arguments& args, const Console& console);

/// Prints the exception that is being handled, and returns its exit status.
int report_exception(std::ostream& err);

}  // namespace kernbench::cli
