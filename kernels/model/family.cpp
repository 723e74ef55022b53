#include "kernbench/kernels/model/family.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernbench/base/names.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/kernels/model/config.hpp"
#include "kernbench/kernels/model/keys.hpp"

namespace kernbench::model {
namespace detail {
namespace {

const Document& table() {
  static const Document parsed = parse_document(families_text(), "families.yaml");
  return parsed;
}

bool lists(const Document* list, std::string_view word) {
  return list != nullptr && std::any_of(list->items().begin(), list->items().end(),
                                        [&](const Document& item) { return item.text() == word; });
}

const Document* row_of(std::string_view type) {
  for (const Document& other_names : table().at("also").items()) {
    if (lists(&other_names, type)) type = other_names.key();
  }
  return table().at("families").find(type);
}

bool reads_key(const Document& row, std::string_view key) {
  return std::any_of(row.items().begin(), row.items().end(),
                     [&](const Document& property) { return property.find(key) != nullptr; });
}

/// Whether the map has `mark`, which is a key that must be on, or `key=value`.
bool has_mark(const Document& map, std::string_view mark) {
  const std::vector<std::string_view> parts = split(mark, '=');
  const Document* value = map.find(parts.front());
  if (value == nullptr || value->is_null()) return false;
  return parts.size() == 1 ? value->text() != "false" && value->text() != "0" : value->text() == parts.back();
}

/// "sparse attention (see 'index_topk')", if the file gives away a mechanism that `row`, if any, does not read.
std::string mechanism_in(const std::vector<ConfigReader>& maps, const Document* row) {
  for (const Document& mechanism : table().at("mechanisms").items()) {
    for (const ConfigReader& map : maps) {
      const Document* type = map.node().find("model_type");
      if (type != nullptr && lists(mechanism.find("types"), type->text())) return mechanism.key();
    }
    for (const Document& mark : mechanism.at("keys").items()) {
      if (row != nullptr && reads_key(*row, mark.text())) continue;
      if (has_mark(maps.front().node(), mark.text()) || has_mark(maps.back().node(), mark.text())) {
        return fmt::format("{} (see '{}')", mechanism.key(), split(mark.text(), '=').front());
      }
    }
  }
  return "";
}

/// With no family to say which keys matter, each must be one that is read or that cannot matter.
const Document* first_strange_key(const Document& map, const Document& row) {
  const std::vector<Document>& harmless = table().at("harmless").items();
  for (const Document& member : map.items()) {
    const auto is_part = [&](const Document& part) { return member.key().find(part.text()) != std::string::npos; };
    if (!reads_key(row, member.key()) && std::none_of(harmless.begin(), harmless.end(), is_part)) return &member;
  }
  return nullptr;
}

[[noreturn]] void refuse_family(const std::vector<ConfigReader>& maps, const Document& where, std::string_view why) {
  std::optional<Index> layers;
  try {
    layers = Keys{{maps, row_of("plain")}}.size("layers");
  } catch (const InputError&) {
    layers.reset();  // In a family that we do not know, the key may mean anything.
  }
  // A later version of a family is likeliest to be read as that one, and the list has longer names later.
  std::string likeliest = "llama";
  for (const std::string& family : known_families()) {
    if (where.key() == "model_type" && where.text() != family && where.text().starts_with(family)) likeliest = family;
  }
  throw UnknownFamily(fmt::format("{}{}; to read it as a family that we know, give -p family={} or the like",
                                  where.place().prefix(), why, likeliest),
                      layers);
}

std::vector<ConfigReader> maps_down_to_language_model(const Document& config) {
  std::vector<ConfigReader> maps{ConfigReader{config}};
  for (const Document& nest : table().at("nests").items()) {
    if (maps.back().has(nest.text())) maps.push_back(maps.back().child(nest.text()));
  }
  return maps;
}

}  // namespace

Located locate(const Document& config, std::string_view family) {
  std::vector<ConfigReader> maps = maps_down_to_language_model(config);
  if (!family.empty()) {
    const Document* row = row_of(family);
    if (row == nullptr) row = row_of(lower_case(family));
    if (row == nullptr) throw InputError(unknown_name("family", family, known_families()));
    return {maps, row};
  }

  // The innermost type holds, unless a wrapper has defaults of its own.
  std::string type;
  const Document* where = &config;
  const Document* row = row_of("plain");
  for (ConfigReader& map : maps) {
    if (!map.has("model_type") || (row != nullptr && row->find("overrules") != nullptr)) continue;
    const std::string written{trimmed(map.required<std::string>("model_type"))};
    if (written.empty()) continue;
    type = written;
    where = map.node().find("model_type");
    row = row_of(type);
  }

  std::string subject = type.empty() ? "the model" : "model_type " + excerpt(type);
  if (const Document* outer = config.find("model_type"); outer != nullptr && !type.empty() && outer != where) {
    subject += " in " + excerpt(outer->text());
  }
  const std::string mechanism = mechanism_in(maps, row);
  if (!mechanism.empty()) {
    refuse_family(maps, *where, fmt::format("{} has {}, which cannot be simulated", subject, mechanism));
  }
  if (row == nullptr) refuse_family(maps, *where, subject + " is not known");
  if (const Document* strange = type.empty() ? first_strange_key(maps.back().node(), *row) : nullptr) {
    refuse_family(maps, *strange, fmt::format("there is no model_type to say what {} means", excerpt(strange->key())));
  }
  return {maps, row};
}

Located locate_forward(const Document& config, std::string_view family) {
  Located located = locate(config, family);
  const Document& rows = table().at("forward");
  const std::string& name = located.row->key();
  located.row = rows.find(name);
  if (located.row != nullptr) return located;
  std::string known;
  for (const Document& row : rows.items()) known += (known.empty() ? "" : ", ") + row.key();
  throw InputError(fmt::format(
      "the forward pass of family '{}' is not known; those of {} are, and -p family=NAME runs it as one of them", name,
      known));
}

}  // namespace detail

std::vector<std::string> known_families() {
  std::vector<std::string> names;
  for (const Document& row : detail::table().at("families").items()) names.push_back(row.key());
  for (const Document& other_names : detail::table().at("also").items()) {
    for (const Document& name : other_names.items()) names.push_back(name.text());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace kernbench::model
