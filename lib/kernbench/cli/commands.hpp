#pragma once
// Internal: not installed.

#include <iosfwd>

#include "kernbench/cli/cli.hpp"

namespace kernbench::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

struct Arguments;

/// Returns the exit status, or throws.
using Command = int(const BenchRegistry& benches, const Arguments& args, const Console& console);

Command list_command;
Command topology_command;
Command run_command;
Command sweep_command;
Command tune_command;

/// Prints the exception that is being handled, and returns its exit status.
int report_exception(std::ostream& err);

}  // namespace kernbench::cli
