#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernbench/base/registry.hpp"
#include "kernbench/study/run.hpp"

namespace kernbench {

/// A file that `--input NAME=FILE` or `--output NAME=FILE` names.
struct BenchFile {
  std::string name;
  std::string help{};
  /// A `.npy` file. Otherwise the bench reads it, from `Point::input_path`, or gives its text to `Run::output`.
  bool tensor = true;
  /// Of an output: whether a timing-only run has none to give.
  bool needs_values = true;
};

/// The values that `tune` tries for one parameter.
struct Tunable {
  std::string name;
  std::vector<Value> values;
};

/// One way to do a bench's work, which gives one row.
struct Panel {
  std::string name;
  /// The row's `panel`, if it differs from `name`. Either selects the panel.
  std::string long_name{};
  std::string summary{};
  /// Replace the bench's declared defaults.
  std::vector<NamedValue> defaults{};
  /// Optional. It follows `Bench::plan`, under the same rules.
  std::function<void(Point&)> plan{};
  /// Makes the tensors, launches and checks. What it throws fails this row alone.
  std::function<Result(Run&)> run{};
  /// A run or a sweep leaves it out unless it is named. `tune` tries it all the same.
  bool on_request = false;
  /// Optional, for parameters that only make sense together: the settings that `tune` tries in place of the product of
  /// the bench's tunables. It is given the planned defaults.
  std::function<std::vector<std::vector<NamedValue>>(const Point&)> candidates{};
};

/// A named set of panels with declared parameters. Its functions may be called from several threads at once.
///
/// Each point is planned (`read_model`, `plan`, then the panel's `plan`) before anything is simulated. Planning derives
/// defaults, states `Point::facts` and throws InputError for parameters that make no sense. It must be cheap: sweeps
/// and the tuner plan thousands of points.
struct Bench {
  std::string name;
  std::string long_name{};
  std::string summary{};
  std::vector<Param> params{};
  std::vector<BenchFile> inputs{};
  std::vector<BenchFile> outputs{};
  /// Given the path of `--model`, calls `Point::derive` for what the file says. Without it, `--model` is refused.
  std::function<void(Point&, const std::string& path)> read_model{};
  /// Optional: the files of a `--model` folder that it reads beside `config.json`, so that a sweep notices their
  /// changes.
  std::function<std::vector<std::string>(const std::string& folder)> model_files{};
  /// Optional.
  std::function<void(Point&)> plan{};
  /// Optional; given each panel's planned defaults. `tune` tries the product of the lists on every panel, leaving
  /// out parameters that the user gave and candidates that planning refuses.
  std::function<std::vector<Tunable>(const Point&)> tunables{};
  std::vector<Panel> panels{};
  /// Optional: engines other than the stock ones, for runs and rooflines alike.
  std::function<std::shared_ptr<const CostModel>(const Topology&)> cost_model{};
  /// Why a row is not one run of `Run::context`, if so. Op logs, traces and explanations are then refused.
  std::string untraceable{};
  /// What stands for its code in the points that a sweep stores. By default, a digest of the program and its libraries.
  std::string version{};

  /// By either name. Throws InputError, listing the known names.
  [[nodiscard]] const Panel& panel(std::string_view wanted) const;
  [[nodiscard]] const Param& param(std::string_view wanted) const;
  [[nodiscard]] const BenchFile& input(std::string_view wanted) const;
  [[nodiscard]] const BenchFile& output(std::string_view wanted) const;
};

class BenchRegistry : public Registry<Bench> {
 public:
  BenchRegistry() : Registry("bench") {}

  /// Throws InputError for a name that is taken or declared twice, or a panel with nothing to run.
  void add(Bench bench);
};

}  // namespace kernbench
