#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernbench/config/document.hpp"
#include "kernbench/study/run.hpp"

namespace kernbench {

/// The outcome of one point. docs/results.md lists its fields as files have them.
struct Row {
  /// The panel's long name, and its short one.
  std::string panel;
  std::string name;
  std::vector<NamedValue> params{};
  Facts facts{};
  /// One PE's peak on the `dtype` parameter, if the bench has one.
  std::optional<double> peak_flops_per_ns{};

  /// Absent if the launch did not finish.
  std::optional<Result> result{};
  Findings findings{};
  /// Empty if all went well.
  std::string error{};
  /// Whether `error` is about the input rather than the simulation.
  bool bad_input = false;

  [[nodiscard]] bool ok() const { return error.empty(); }
  /// A parameter, or a field that the bench reported. They throw InputError for an unknown name.
  [[nodiscard]] const Value& param(std::string_view wanted) const;
  [[nodiscard]] const Value& field(std::string_view wanted) const;
};

Document to_document(const Value& value);
Document to_document(const Row& row);

/// Whether rows use this name for a field that is not a bench's own.
bool is_standard_field(std::string_view name);

}  // namespace kernbench
