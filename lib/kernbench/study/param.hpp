#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "kernbench/base/dtype.hpp"

namespace kernbench {

class ConfigReader;

/// A parameter that is switched off, such as attention's `window`. It is `off` on the command line and null in JSON.
struct Off {
  Off() = default;
  // With only trivial and standard alternatives, libstdc++ 12's variant crashes when a copy runs out of memory.
  constexpr Off(const Off& /*other*/) noexcept {}  // NOLINT(modernize-use-equals-default)
  Off& operator=(const Off&) = default;
  bool operator==(const Off&) const = default;
};
inline constexpr Off off{};

/// The value of a parameter or of a row's field.
using Value = std::variant<Off, bool, Index, double, std::string, std::vector<Index>, std::vector<double>>;

/// As `-p` takes it: "64", "0.125", "8,5", "off".
std::string to_text(const Value& value);

struct NamedValue {
  std::string name;
  Value value;

  bool operator==(const NamedValue&) const = default;
};

/// A default that the bench works out with `Point::derive`. `rule` says how, for `kernbench list`: "1/sqrt(d_head)".
struct Derived {
  std::string rule;
};

/// A value, `off` or `Derived{...}`.
struct Default {
  template <std::convertible_to<Value> T>
  Default(T constant) : value(std::move(constant)) {}
  Default(Derived derived) : rule(std::move(derived.rule)) {}

  Value value{};
  std::string rule{};
};

/// One declared parameter. Users may say `off` where that is the default, and `auto` where the default is derived.
struct Param {
  enum class Kind : std::uint8_t { integer, integers, number, flag, choice, dtype, text };

  static constexpr Index max_integer = Index{1} << 40;

  /// A whole number from 1.
  static Param count(std::string name, Default fallback, std::string help);
  /// A whole number from 0.
  static Param integer(std::string name, Default fallback, std::string help);
  /// Whole numbers from 0, with commas between them.
  static Param integers(std::string name, Default fallback, std::string help);
  /// Any finite number.
  static Param number(std::string name, Default fallback, std::string help);
  static Param flag(std::string name, bool fallback, std::string help);
  /// The first of `choices` is the default.
  static Param choice(std::string name, std::vector<std::string> choices, std::string help);
  /// The first of `choices` is the default. Its value is the type's short name, however the user spelled it.
  static Param dtype(std::string name, const std::vector<DType>& choices, std::string help);
  static Param text(std::string name, Default fallback, std::string help);

  /// Throws InputError, saying what was expected. `auto` gives `off`, which leaves the value to be derived.
  [[nodiscard]] Value parse(std::string_view written) const;
  /// The same from a file, whose place the errors then give. There, null is `off` or `auto` too.
  [[nodiscard]] Value read(const ConfigReader& in) const;

  /// What `parse` takes, for `kernbench list`: "1 or more", "chain, tree".
  [[nodiscard]] std::string accepted() const;

  std::string name;
  Kind kind = Kind::text;
  Default fallback = off;
  std::string help{};
  Index min = 0;
  /// Of a number, the words that may stand in its place.
  std::vector<std::string> choices{};
};

/// A choice or a type whose default is derived by `rule`, and is not its first.
inline Param left_open(Param param, std::string rule) {
  param.fallback = Derived{std::move(rule)};
  return param;
}

}  // namespace kernbench
