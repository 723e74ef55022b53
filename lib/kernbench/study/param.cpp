#include "kernbench/study/param.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"
#include "kernbench/config/config_reader.hpp"

namespace kernbench {
namespace {

struct ValueSpelling {
  std::string operator()(Off /*value*/) const { return "off"; }
  template <class T>
  std::string operator()(const T& value) const {
    return fmt::format("{}", value);
  }
  template <class T>
  std::string operator()(const std::vector<T>& values) const {
    return fmt::format("{}", fmt::join(values, ","));
  }
};

/// A list, "8,5", or "[8, 5]" as a row shows it.
std::vector<Index> read_integers(const ConfigReader& in, Bounds bounds) {
  std::vector<Index> values;
  for (const ConfigReader& entry : in.entries()) {
    const auto written = entry.as<std::string>();
    std::string_view text = trimmed(written);
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    for (const std::string_view part : split(text, ','))
      values.push_back(entry.locating([&] { return parse_integer(part, bounds); }));
  }
  return values;
}

}  // namespace

std::string to_text(const Value& value) { return std::visit(ValueSpelling{}, value); }

Param Param::count(std::string name, Default fallback, std::string help) {
  return {std::move(name), Kind::integer, std::move(fallback), std::move(help), 1};
}

Param Param::integer(std::string name, Default fallback, std::string help) {
  return {std::move(name), Kind::integer, std::move(fallback), std::move(help)};
}

Param Param::integers(std::string name, Default fallback, std::string help) {
  return {std::move(name), Kind::integers, std::move(fallback), std::move(help)};
}

Param Param::number(std::string name, Default fallback, std::string help) {
  return {std::move(name), Kind::number, std::move(fallback), std::move(help)};
}

Param Param::flag(std::string name, bool fallback, std::string help) {
  return {std::move(name), Kind::flag, fallback, std::move(help)};
}

Param Param::choice(std::string name, std::vector<std::string> choices, std::string help) {
  if (choices.empty()) throw InputError("parameter '" + name + "' has no choices");
  return {std::move(name), Kind::choice, choices.front(), std::move(help), 0, choices};
}

Param Param::dtype(std::string name, const std::vector<DType>& choices, std::string help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const DType type : choices) names.emplace_back(name_of(type));
  Param param = choice(std::move(name), std::move(names), std::move(help));
  param.kind = Kind::dtype;
  return param;
}

Param Param::text(std::string name, Default fallback, std::string help) {
  return {std::move(name), Kind::text, std::move(fallback), std::move(help)};
}

Value Param::parse(std::string_view written) const {
  const Document node{trimmed(written)};
  return read(ConfigReader{node});
}

Value Param::read(const ConfigReader& in) const {
  const Document& node = in.node();
  const std::string word = lower_case(trimmed(node.text()));
  const bool unset_by_default = std::holds_alternative<Off>(fallback.value);
  if (unset_by_default && (node.is_null() || word == (fallback.rule.empty() ? "off" : "auto"))) return off;
  if (!node.is_scalar() && (kind != Kind::integers || !node.is_list() || node.items().empty())) {
    in.fail(fmt::format("expected one value ({}), got {}", accepted(), excerpt(to_json(node, JsonLayout::one_line))));
  }

  const Bounds bounds{static_cast<double>(min), static_cast<double>(max_integer)};
  switch (kind) {
    case Kind::integer: return in.as<Index>(bounds);
    case Kind::integers: return read_integers(in, bounds);
    case Kind::number: return std::ranges::count(choices, word) > 0 ? Value{word} : Value{in.as<double>()};
    case Kind::flag: return in.as<bool>();
    case Kind::choice: return choices[in.one_of(choices)];
    case Kind::dtype:
      return choices[in.locating([&] { return parse_choice(name_of(parse_dtype(trimmed(node.text()))), choices); })];
    case Kind::text: break;
  }
  return std::string(trimmed(node.text()));
}

std::string Param::accepted() const {
  switch (kind) {
    case Kind::integer: return fmt::format("{} or more", min);
    case Kind::integers: return "list, as 8,5";
    case Kind::number: return choices.empty() ? "number" : fmt::format("number, {}", fmt::join(choices, ", "));
    case Kind::flag: return "true, false";
    case Kind::choice:
    case Kind::dtype: return fmt::format("{}", fmt::join(choices, ", "));
    case Kind::text: break;
  }
  return "text";
}

}  // namespace kernbench
