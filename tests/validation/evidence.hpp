#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "kernbench/config/topology.hpp"

namespace kernbench::validation {

/// One time measured on real hardware, and the simulation that predicts it.
struct Measurement {
  /// Errors are reported for each set: "reshard".
  std::string set;
  /// A trace's name, or what was run at each size: "all_reduce on 8".
  std::string series;
  Bytes bytes = 0;
  double measured_ns = 0;
  std::function<double(const Topology&)> predict_ns;
};

/// One fitted number, and the keys that all take it.
using Constant = std::vector<std::string>;

/// What is known about the machine that a preset stands for.
struct Evidence {
  std::string preset;
  std::vector<Constant> constants;
  /// The set that the constants are fitted to. The others are held out.
  std::string fitted_set;
  std::vector<Measurement> measurements;

  [[nodiscard]] std::vector<Measurement> set(const std::string& name) const;
};

/// `data` holds `wormhole/` and `nccl/`; docs/validation.md gives their layout. These throw InputError.
Evidence wormhole_evidence(const std::filesystem::path& data);
/// `gpu` is "a100" or "h100".
Evidence nccl_evidence(const std::filesystem::path& data, const std::string& gpu);

/// Of `|predicted / measured - 1|`.
struct Errors {
  double mean = 0;
  double worst = 0;
};

Errors errors_of(const Topology& topology, const std::vector<Measurement>& measurements);

}  // namespace kernbench::validation
