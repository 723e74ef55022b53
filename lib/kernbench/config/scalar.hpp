#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernbench/base/units.hpp"

namespace kernbench {

/// The values that a number may take, both ends included: `{1, 64}`, or `{.min = 0}`.
struct Bounds {
  double min = std::numeric_limits<double>::lowest();
  double max = std::numeric_limits<double>::max();

  /// Throws InputError: "expected a value from 1 to 64, got 0". NaN is never within bounds.
  void require(double value) const;
};

// Each parser ignores spaces round the text. Its InputError says what was expected and what was found, but not where.

/// A finite decimal number: `12`, `010` (ten), `+1.5`, `.5`, `1e3`, `1_000`.
double parse_number(std::string_view text, Bounds bounds = {});
/// As `parse_number`, but whole: `1e3` and `8.0` are, `1.5` is not. Exact over all 64 bits.
Index parse_integer(std::string_view text, Bounds bounds = {});
/// `true`, `yes`, `on` or `1`, and their opposites, in any case.
bool parse_boolean(std::string_view text);
/// The position of the text in `names`, in any case.
std::size_t parse_choice(std::string_view text, const std::vector<std::string>& names);

/// Empty where the parser would throw.
std::optional<double> to_number(std::string_view text);
std::optional<Index> to_integer(std::string_view text);

/// Splits `NAME=VALUE` at the first `=` and trims both. Throws InputError without a name or an `=`.
std::pair<std::string, std::string> split_assignment(std::string_view text);

/// The parts between separators, empty ones included. There is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string_view trimmed(std::string_view text);
/// Users' text for a message: cut short if long, with all but printable ASCII escaped.
std::string printable(std::string_view text);
/// The same in single quotes.
inline std::string excerpt(std::string_view text) { return '\'' + printable(text) + '\''; }

}  // namespace kernbench
