#pragma once
// Internal: not installed.

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "kernbench/cli/commands.hpp"
#include "kernbench/study/tune.hpp"

namespace kernbench::cli {

/// A command line, checked as far as it can be without its bench and its files.
struct Arguments {
  /// As it was invoked.
  std::string program;
  Command* command = nullptr;
  std::string bench;
  std::string topology = "default";
  std::vector<std::string> sets;
  /// Its topology is still to be loaded.
  StudyOptions study;
  std::string json;
  bool list_keys = false;
  Index top = 5;
  std::string minimise{latency_field};

  std::string sweep_file;
  std::string out;
  std::optional<Index> jobs;
};

/// Empty if the words only asked for help or the version, which is written to `out`. Throws InputError.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words, std::ostream& out);

}  // namespace kernbench::cli
