#include "kernbench/config/scalar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"

namespace kernbench {
namespace {

constexpr std::size_t longest_excerpt = 60;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Drops what YAML allows and `from_chars` does not: a leading `+`, and `_` between digits.
std::string bare_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string bare;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool separator =
        text[i] == '_' && i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (!separator) bare += text[i];
  }
  return bare;
}

template <class Number>
std::optional<Number> from_all_chars(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Moves the decimal point in the digits themselves, since a double would lose the low ones of a large value.
std::optional<Index> whole_value(std::string_view number) {
  constexpr Index most_digits = 19;
  const std::size_t mark = number.find_first_of("eE");
  const auto exponent = mark == std::string_view::npos ? 0 : from_all_chars<int>(bare_number(number.substr(mark + 1)));
  if (!exponent) return std::nullopt;
  Index zeros = *exponent;
  std::string digits(number.substr(0, mark));
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    zeros -= static_cast<Index>(digits.size() - point);
  }
  if (digits.find_first_not_of("-0") == std::string::npos) return 0;
  for (; digits.back() == '0'; ++zeros) digits.pop_back();
  if (zeros < 0 || zeros > most_digits) return std::nullopt;
  return from_all_chars<Index>(digits.append(static_cast<std::size_t>(zeros), '0'));
}

[[noreturn]] void refuse_number(std::string_view expected, std::string_view text) {
  text = trimmed(text);
  std::string_view remedy;
  const std::size_t rest = text.find_first_not_of("0123456789.+- ");
  if (rest > 0 && rest != std::string_view::npos && to_number(text.substr(0, rest))) {
    const bool unit = std::none_of(text.begin() + rest, text.end(), is_digit);
    if (unit) remedy = "; write the number alone, without a unit";
    if (text[rest] == ',') remedy = "; write it without commas, and with '.' for a decimal point";
  }
  throw InputError(fmt::format("expected {}, got {}{}", expected, excerpt(text), remedy));
}

}  // namespace

void Bounds::require(double value) const {
  if (value >= min && value <= max) return;
  const bool low = min != Bounds{}.min;
  const bool high = max != Bounds{}.max;
  if (low && high) throw InputError(fmt::format("expected a value from {} to {}, got {}", min, max, value));
  if (low) throw InputError(fmt::format("expected at least {}, got {}", min, value));
  if (high) throw InputError(fmt::format("expected at most {}, got {}", max, value));
  throw InputError(fmt::format("expected a finite number, got {}", value));
}

std::optional<double> to_number(std::string_view text) {
  const auto value = from_all_chars<double>(bare_number(text));
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return value;
}

std::optional<Index> to_integer(std::string_view text) {
  if (const auto plain = from_all_chars<Index>(text)) return plain;
  return to_number(text) ? whole_value(bare_number(text)) : std::nullopt;
}

double parse_number(std::string_view text, Bounds bounds) {
  const auto value = to_number(text);
  if (!value) refuse_number("a number", text);
  bounds.require(*value);
  return *value;
}

Index parse_integer(std::string_view text, Bounds bounds) {
  if (const auto value = to_integer(text)) {
    bounds.require(static_cast<double>(*value));
    return *value;
  }
  if (const auto number = to_number(text); number && std::abs(*number) >= 0x1p63) {
    bounds.require(*number);
    refuse_number("a whole number that fits in 64 bits", text);
  }
  refuse_number("a whole number", text);
}

bool parse_boolean(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw InputError("expected true or false, got " + excerpt(text));
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& names) {
  const std::string word = lower_case(trimmed(text));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (lower_case(names[i]) == word) return i;
  }
  throw InputError(unknown_name("value", printable(trimmed(text)), names));
}

std::pair<std::string, std::string> split_assignment(std::string_view text) {
  const std::size_t sign = text.find('=');
  const std::string_view name = trimmed(text.substr(0, sign));
  if (sign == std::string_view::npos || name.empty()) throw InputError("expected NAME=VALUE, got " + excerpt(text));
  return {std::string(name), std::string(trimmed(text.substr(sign + 1)))};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t first = 0; first <= text.size(); first += parts.back().size() + 1) {
    parts.push_back(text.substr(first, text.find(separator, first) - first));
  }
  return parts;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

std::string printable(std::string_view text) {
  // Bytes outside ASCII are escaped too: a no-break space or a typographic minus looks just like the real thing.
  std::string shown;
  for (const char letter : text.substr(0, longest_excerpt)) {
    const auto byte = static_cast<unsigned char>(letter);
    shown += byte >= ' ' && byte <= '~' ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
  }
  return shown + (text.size() > longest_excerpt ? "..." : "");
}

}  // namespace kernbench
