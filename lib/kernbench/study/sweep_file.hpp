#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernbench/config/document.hpp"
#include "kernbench/study/run_point.hpp"
#include "kernbench/study/workload.hpp"

namespace kernbench {

/// The values that a sweep gives one bench parameter or topology key.
struct SweptKey {
  /// "S_kv", "cube.hbm.bandwidth_gb_s".
  std::string name;
  bool is_param = true;
  /// As written, so that a bad one can be pointed to.
  std::vector<Document> values{};
};

/// Keys with equally many values, which advance together.
using SweepAxis = std::vector<SweptKey>;

/// A sweep file's contents; docs/sweeps.md gives its keys.
struct SweepSpec {
  static constexpr Index max_points = 1'000'000;

  const Bench* bench = nullptr;
  std::vector<const Panel*> panels{};
  Topology topology{};
  std::string model{};
  std::vector<Assignment> inputs{};
  RunOptions run{};
  /// The first changes most slowly, and the panel fastest of all.
  std::vector<SweepAxis> axes{};
};

/// Throws InputError, with file and line. `benches` must outlive the result.
SweepSpec read_sweep(const BenchRegistry& benches, const std::filesystem::path& file);
/// The same from a tree, whose paths are relative to `folder`.
SweepSpec read_sweep(const BenchRegistry& benches, const Document& document, const std::filesystem::path& folder);

}  // namespace kernbench
