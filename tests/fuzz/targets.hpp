#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernbench/base/registry.hpp"

namespace kernbench::fuzz {

struct Target {
  /// Reads any bytes. It may throw InputError; anything else that goes wrong is a finding.
  void (*read)(std::string_view input);
  /// Inputs that it accepts, from which the fuzzer starts.
  std::vector<std::string> seeds;
};

/// One for each reader.
const Registry<Target>& targets();

}  // namespace kernbench::fuzz
