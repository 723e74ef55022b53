// Writes a Document as JSON or YAML. nlohmann-json would give each number of a list a line, and yaml-cpp's emitter
// needs as much help with quotes and layout as this, and is slower.

#include <algorithm>
#include <cmath>

#include "kernbench/base/names.hpp"
#include "kernbench/config/document.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {
namespace {

using Quoting = std::string (*)(std::string_view);

constexpr std::size_t most_yaml_items_on_a_line = 4;
/// As an indent: all on one line.
constexpr std::size_t unbroken = std::string::npos;

/// Bare only where no YAML reader, of version 1.1 or 1.2, would take it for anything but text.
std::string yaml_string(std::string_view text) {
  const std::string word = lower_case(text);
  const bool name = !word.empty() && word[0] >= 'a' && word[0] <= 'z' &&
                    word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-/") == std::string::npos;
  for (const char* reserved : {"null", "true", "false", "yes", "no", "on", "off"}) {
    if (word == reserved) return json_string(text);
  }
  return name ? std::string(text) : json_string(text);
}

/// `010`, `+1` and `.5` are numbers in YAML only. YAML 1.1 readers need the point in `1.0e-05`.
std::string portable_number(const std::string& text) {
  const bool whole = text.find_first_of(".eE") == std::string::npos;
  const auto integer = to_integer(text);
  const bool too_long_for_a_double = integer && std::abs(static_cast<double>(*integer)) >= 0x1p53;
  if (integer && (whole || too_long_for_a_double)) return std::to_string(*integer);
  if (whole && text[0] != '0' && text.find_first_not_of("0123456789") == std::string::npos) return text;
  std::string number = Document(parse_number(text)).text();
  if (number.find('.') == std::string::npos) number.insert(number.find('e'), ".0");
  return number;
}

bool holds_only_scalars(const Document& node) {
  return std::none_of(node.items().begin(), node.items().end(),
                      [](const Document& item) { return item.is_list() || item.is_map(); });
}

/// Brackets and commas, as JSON and YAML's flow style share.
void write_flow(std::string& out, const Document& node, Quoting quote, std::size_t indent) {
  switch (node.kind()) {
    case Document::Kind::null: out += "null"; return;
    case Document::Kind::boolean: out += lower_case(node.text()); return;
    case Document::Kind::number: out += portable_number(node.text()); return;
    case Document::Kind::text: out += quote(node.text()); return;
    case Document::Kind::list:
    case Document::Kind::map: break;
  }
  if (node.items().empty() || (node.is_list() && holds_only_scalars(node))) indent = unbroken;
  const bool broken = indent != unbroken;
  out += node.is_map() ? '{' : '[';
  for (const Document& item : node.items()) {
    if (&item != node.items().data()) out += broken ? "," : ", ";
    if (broken) out.append("\n").append(indent + 2, ' ');
    if (node.is_map()) out.append(quote(item.key())).append(": ");
    write_flow(out, item, quote, broken ? indent + 2 : unbroken);
  }
  if (broken) out.append("\n").append(indent, ' ');
  out += node.is_map() ? '}' : ']';
}

bool fits_a_yaml_line(const Document& node) {
  return node.items().size() <= most_yaml_items_on_a_line && holds_only_scalars(node);
}

void write_block(std::string& out, const Document& node, std::size_t indent) {
  for (const Document& item : node.items()) {
    out.append(indent, ' ').append(node.is_map() ? yaml_string(item.key()) + ":" : "-");
    if (fits_a_yaml_line(item)) {
      write_flow(out += ' ', item, yaml_string, unbroken);
      out += '\n';
    } else {
      write_block(out += '\n', item, indent + 2);
    }
  }
}

}  // namespace

std::string to_json(const Document& document, JsonLayout layout) {
  std::string out;
  write_flow(out, document, json_string, layout == JsonLayout::indented ? 0 : unbroken);
  return out;
}

std::string to_yaml(const Document& document) {
  std::string out;
  if (document.items().empty()) {
    write_flow(out, document, yaml_string, unbroken);
    return out + '\n';
  }
  write_block(out, document, 0);
  return out;
}

}  // namespace kernbench
