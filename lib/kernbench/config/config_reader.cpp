#include "kernbench/config/config_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/base/names.hpp"

namespace kernbench {
namespace {

std::string describe_node(const Document& node) {
  if (node.is_null()) return "nothing";
  if (node.is_scalar()) return excerpt(node.text());
  return node.is_map() ? "a map" : "a list";
}

/// `rows:4` is one word to YAML.
std::string_view colon_remedy(std::string_view text) {
  return text.find_first_of(":=") == std::string_view::npos ? ""
                                                            : " (write 'key: value', with a space after the colon)";
}

}  // namespace

bool ConfigReader::has(std::string_view key) {
  const Document* member = take(key);
  return member != nullptr && !member->is_null();
}

ConfigReader ConfigReader::child(std::string_view key) {
  static const Document absent;
  const Document* member = take(key);
  return ConfigReader{member != nullptr ? *member : absent, path_to(key)};
}

ConfigReader ConfigReader::required_child(std::string_view key) {
  if (const Document* member = take(key)) return ConfigReader{*member, path_to(key)};
  constexpr std::size_t longest_list = 200;
  std::string found;
  for (const Document& member : node_->items()) {
    if (found.size() < longest_list) found += (found.empty() ? "; found: " : ", ") + printable(member.key());
  }
  fail(fmt::format("missing key '{}'{}{}", key, found, colon_remedy(found.empty() ? "" : found.substr(9))));
}

std::vector<ConfigReader> ConfigReader::members() {
  require_map();
  all_read_ = true;
  std::vector<ConfigReader> all;
  for (const Document& member : node_->items()) all.emplace_back(member, path_to(printable(member.key())));
  return all;
}

std::vector<ConfigReader> ConfigReader::entries() const {
  std::vector<ConfigReader> all;
  if (node_->is_scalar() || node_->is_map()) return {ConfigReader{*node_, path_}};
  for (const Document& entry : node_->items()) all.emplace_back(entry, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

template <ConfigValue T>
T ConfigReader::as([[maybe_unused]] Bounds bounds) const {
  if constexpr (std::same_as<T, Index>) {
    return locating([&, &text = scalar_text("a whole number")] { return parse_integer(text, bounds); });
  } else if constexpr (std::same_as<T, double>) {
    return locating([&, &text = scalar_text("a number")] { return parse_number(text, bounds); });
  } else if constexpr (std::same_as<T, bool>) {
    return locating([&text = scalar_text("true or false")] { return parse_boolean(text); });
  } else if constexpr (std::same_as<T, DType>) {
    return locating([&text = scalar_text("a type such as f16")] { return parse_dtype(trimmed(text)); });
  } else {
    return scalar_text("a single value");
  }
}

template Index ConfigReader::as(Bounds) const;
template double ConfigReader::as(Bounds) const;
template bool ConfigReader::as(Bounds) const;
template DType ConfigReader::as(Bounds) const;
template std::string ConfigReader::as(Bounds) const;

std::size_t ConfigReader::one_of(const std::vector<std::string>& names) const {
  return locating([&, &text = scalar_text("a name")] { return parse_choice(text, names); });
}

void ConfigReader::reject_unread_keys() const {
  require_map();
  if (all_read_) return;
  for (const Document& member : node_->items()) {
    if (std::find(asked_.begin(), asked_.end(), member.key()) != asked_.end()) continue;
    ConfigReader{member, path_}.fail(
        unknown_name("key", printable(member.key()), asked_).append(colon_remedy(member.key())));
  }
}

void ConfigReader::fail(std::string_view message) const {
  throw InputError(fmt::format("{}{}{}{}", node_->place().prefix(), path_, path_.empty() ? "" : ": ", message));
}

const Document* ConfigReader::take(std::string_view key) {
  require_map();
  if (std::find(asked_.begin(), asked_.end(), key) == asked_.end()) asked_.emplace_back(key);
  return node_->find(key);
}

void ConfigReader::require_map() const {
  if (node_->is_map() || node_->is_null()) return;
  fail(fmt::format("expected keys with values, got {}{}", describe_node(*node_), colon_remedy(node_->text())));
}

const std::string& ConfigReader::scalar_text(std::string_view expected) const {
  if (!node_->is_scalar()) fail(fmt::format("expected {}, got {}", expected, describe_node(*node_)));
  return node_->text();
}

std::string ConfigReader::path_to(std::string_view key) const {
  return path_.empty() ? std::string(key) : (path_ + '.').append(key);
}

}  // namespace kernbench
