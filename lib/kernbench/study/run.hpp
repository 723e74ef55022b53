#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernbench/runtime/context.hpp"
#include "kernbench/study/point.hpp"

namespace kernbench {

/// How values compared with their reference.
struct Check {
  double rel_l2 = 0;
  double tolerance = 0;

  /// NaN fails.
  [[nodiscard]] bool passed() const { return rel_l2 <= tolerance; }
};

/// What a panel's run leaves, beside its Result.
struct Findings {
  std::optional<Check> check{};
  std::vector<NamedValue> fields{};
  std::map<std::string, HostArray, std::less<>> outputs{};
};

/// A planned Point while it is simulated, on a fresh machine. Panels run side by side, each on its own thread.
class Run : public Point {
 public:
  Run(Point point, Context& context, bool verifying, std::vector<std::string> wanted_outputs);

  [[nodiscard]] Context& context() const { return *context_; }
  /// False in a timing-only run, where inputs are not needed and outputs cannot be read.
  [[nodiscard]] bool has_values() const { return context_->options().values; }
  /// Host threads for a reference.
  [[nodiscard]] Index threads() const { return context_->options().threads; }

  /// An input file's contents, in its own shape and type. It is read once for all panels.
  [[nodiscard]] const HostArray& input(std::string_view name) const;
  [[nodiscard]] bool wants_output(std::string_view name) const;
  /// Dropped unless it is wanted.
  void output(std::string_view name, HostArray values);

  /// Whether the bench should compute its reference and call `verify`.
  [[nodiscard]] bool verifying() const { return verifying_; }
  /// The row keeps the worst of several checks, and fails if that is past its tolerance.
  void verify(Check check);
  void verify(const HostArray& values, std::span<const double> reference, double tolerance);

  /// `make()`, computed once for all the panels of a run that ask with this key; the others wait for it. The key must
  /// name the type and every parameter that matters to the value and may differ between panels.
  template <class Make>
  [[nodiscard]] const auto& shared(const std::string& key, const Make& make) const {
    using T = std::invoke_result_t<Make>;
    return *static_cast<const T*>(share(key, [&make] { return std::make_shared<const T>(make()); }));
  }

  /// Adds a field of the bench's own to the row, such as `algbw_gb_s`. The table shows those that are not lists.
  void report(std::string name, Value value);

  [[nodiscard]] Findings& findings() { return findings_; }

 private:
  [[nodiscard]] const void* share(const std::string& key,
                                  const std::function<std::shared_ptr<const void>()>& make) const;

  Context* context_;
  bool verifying_;
  std::vector<std::string> wanted_outputs_;
  Findings findings_;
};

}  // namespace kernbench
