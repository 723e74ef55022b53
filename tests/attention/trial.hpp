#pragma once

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "kernbench/kernels/attention/attention.hpp"
#include "kernbench/study/study.hpp"
#include "support/check.hpp"

namespace kernbench::attention::test {

using kernbench::test::error_of;
using kernbench::test::Has;

inline constexpr std::array prefill_cases{prefill::cube_sp_pe_tp, prefill::cube_repl_pe_tp, prefill::cube_repl_pe_sp,
                                          prefill::cube_sp_pe_sp};
inline constexpr std::array decode_cases{decode::cube_sp_pe_tp, decode::cube_repl_pe_tp, decode::cube_repl_pe_sp,
                                         decode::cube_sp_pe_sp};

/// One launch on a fresh machine.
struct Trial {
  Result result;
  /// The PEs that wrote to HBM.
  std::set<PeId> writers{};
  /// With values: the first copy of the output, and the worst copy's error.
  HostArray output{};
  double error = 0;
  double tolerance = 0;
};

Trial try_on(const Inputs& inputs, const Settings& settings, const ContextOptions& options = {},
             const Topology& topology = {});
/// On random inputs, with the sanitizer.
Trial try_values(const Settings& settings, const Topology& topology = {});
Trial try_timing(const Settings& settings, const Topology& topology = {});

const Bench& bench_named(const std::string& name);
std::vector<Row> rows_of(const std::string& bench, const StudyOptions& options = {});
/// The parameters of a bench's first panel, planned and not run, as `name=value` with a space on each side.
std::string planned(const std::string& bench, const StudyOptions& options);

/// A folder that goes away with its files.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::string file(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() / ("attention-" + std::to_string(getpid()));
};

/// Empty if the build has none.
inline std::string reference_data() {
  const char* folder = std::getenv("KERNBENCH_REFERENCE_DATA");
  return folder == nullptr ? "" : folder;
}

}  // namespace kernbench::attention::test
