#include "kernbench/config/topology_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "kernbench/config/config_reader.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/config/topology_keys.hpp"

namespace kernbench {
namespace {

using detail::BoundKey;

constexpr Index topology_version = 1;

template <class Field>
constexpr bool is_optional = std::is_same_v<Field, std::optional<double>> || std::is_same_v<Field, std::optional<bool>>;

/// The part of a dotted path that starts at `from`.
std::string_view name_at(std::string_view path, std::size_t from) {
  return path.substr(from, path.find('.', from) - from);
}

void read_field(ConfigReader in, const BoundKey& key);

/// Changes the keys that one map has, and no others. The paths of `keys` agree in their first `from` characters, which
/// name that map.
void read_keys(ConfigReader in, std::span<const BoundKey> keys, std::size_t from = 0) {
  if (in.node().is_scalar() && from > 0 && in.node().text().find(':') == std::string::npos) {
    in.fail(fmt::format("expected keys such as '{}', got {}", name_at(keys[0].path, from), excerpt(in.node().text())));
  }
  while (!keys.empty()) {
    const std::string_view name = name_at(keys[0].path, from);
    std::size_t count = 1;
    while (count < keys.size() && name_at(keys[count].path, from) == name) ++count;
    if (keys[0].path.size() > from + name.size()) {
      if (in.has(name)) read_keys(in.child(name), keys.first(count), from + name.size() + 1);
    } else if (in.has(name) || in.node().find(name) != nullptr) {
      read_field(in.child(name), keys[0]);
    }
    keys = keys.subspan(count);
  }
  in.reject_unread_keys();
}

/// Changes the memories that `in` names, and adds those that are new.
void read_entries(ConfigReader& in, std::vector<MemoryConfig>& memories) {
  for (const ConfigReader& member : in.members()) {
    auto memory = std::ranges::find(memories, member.key(), &MemoryConfig::name);
    if (memory == memories.end()) memory = memories.insert(memory, {member.key()});
    member.locating([&] { detail::require_memory_names(memories); });
    read_keys(member, detail::keys_of(*memory));
  }
}

void read_entries(ConfigReader& in, std::vector<LinkChange>& links) {
  if (!in.node().is_null()) links.clear();
  for (ConfigReader& entry : in.entries()) {
    for (const char* end : {"from", "to"}) entry.required_child(end);
    read_keys(entry, detail::keys_of(links.emplace_back()));
  }
}

void read_entries(ConfigReader& in, std::vector<Index>& pes) {
  pes.clear();
  if (in.node().text() == "all") return;
  for (const ConfigReader& entry : in.entries()) pes.push_back(entry.as<Index>({.min = 0}));
  if (pes.empty()) in.fail("expected 'all' or a list of a cube's PEs, such as [0, 3]");
}

void read_field(ConfigReader in, const BoundKey& key) {
  const auto read = [&]<class Field>(Field* field) {
    if constexpr (std::is_enum_v<Field>) {
      *field = static_cast<Field>(in.one_of(detail::spellings(*field)));
    } else if constexpr (std::is_arithmetic_v<Field>) {
      *field = in.as<Field>(key.bounds);
    } else if constexpr (std::is_same_v<Field, std::string>) {
      *field = trimmed(in.as<Field>());
    } else if constexpr (is_optional<Field>) {
      *field = in.as<typename Field::value_type>(key.bounds);
    } else {
      read_entries(in, *field);
    }
  };
  std::visit(read, key.field);
}

void read_over(Topology& topology, const Document& document) {
  ConfigReader in{document};
  if (const auto version = in.optional<Index>("version", topology_version); version != topology_version) {
    in.child("version").fail(fmt::format("this kernbench reads version {}, not {}", topology_version, version));
  }
  read_keys(in, detail::keys_of(topology));
}

/// `a.b=1` as the document `{a: {b: 1}}`.
Document override_document(const std::string& assignment) {
  constexpr std::size_t longest_override = kib;
  if (assignment.find('=') == std::string::npos || trimmed(assignment).starts_with('=') ||
      assignment.size() > longest_override) {
    throw InputError("expected KEY.PATH=VALUE, such as system.sips=2");
  }
  const auto [path, text] = split_assignment(assignment);
  const Document value = parse_document(text, "");
  Document root;
  // An empty value stays text, so that it is refused for a section too.
  root.set_path(path, value.is_null() ? Document{text} : value);
  return root;
}

template <class Part>
Document with_keys(Document map, Part part);

/// Null for a field that is left out.
template <class Field>
Document written(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return detail::spellings(field).at(static_cast<std::size_t>(field));
  } else if constexpr (std::is_arithmetic_v<Field>) {
    return Document::scalar(fmt::to_string(field));
  } else if constexpr (is_optional<Field>) {
    return field ? written(*field) : Document{};
  } else {
    return field;
  }
}

Document written(const std::vector<Index>& pes) {
  return pes.empty() ? Document{"all"} : Document::list({pes.begin(), pes.end()});
}

Document written(const std::vector<MemoryConfig>& memories) {
  Document all = Document::map();
  for (const MemoryConfig& memory : memories) all.set(memory.name, with_keys({}, memory));
  return all;
}

Document written(const std::vector<LinkChange>& links) {
  Document all = Document::list();
  for (const LinkChange& link : links) all.push_back(with_keys({}, link));
  return all;
}

template <class Part>
Document with_keys(Document map, Part part) {
  for (const BoundKey& key : detail::keys_of(part)) {
    Document value = std::visit([](const auto* field) { return written(*field); }, key.field);
    if (!value.is_null()) map.set_path(key.path, std::move(value));
  }
  return map;
}

}  // namespace

Topology read_topology(const Document& document, const std::vector<std::string>& overrides) {
  Topology topology;
  read_over(topology, document);
  for (const std::string& assignment : overrides) {
    naming_errors("--set " + excerpt(assignment), [&] { read_over(topology, override_document(assignment)); });
  }
  try {
    validate(topology);
  } catch (const InputError& error) {
    // What is left to find involves several keys, so it has no one line.
    throw InputError((overrides.empty() ? Place{document.place().source}.prefix() : "") + error.what());
  }
  return topology;
}

Topology changed_topology(Topology base, const Document& changes) {
  read_over(base, changes);
  validate(base);
  return base;
}

Topology load_topology(const std::string& preset_or_file, const std::vector<std::string>& overrides) {
  const std::vector<std::string> presets = topology_presets();
  const bool preset = std::find(presets.begin(), presets.end(), preset_or_file) != presets.end();
  std::error_code unknown;
  if (preset ||
      (preset_or_file.find_first_of("./") == std::string::npos && !std::filesystem::exists(preset_or_file, unknown))) {
    return read_topology(parse_document(preset_text(preset_or_file), preset_or_file), overrides);
  }
  return read_topology(read_document(preset_or_file), overrides);
}

Document to_document(const Topology& topology) {
  return with_keys(Document::map({{"version", topology_version}}), topology);
}

std::vector<TopologyKey> topology_keys() {
  Topology defaults;
  std::vector<TopologyKey> described;
  for (const BoundKey& key : detail::keys_of(defaults)) {
    const auto describe = [&]<class Field>(const Field* field) {
      std::string values =
          std::is_same_v<Field, bool> ? "false, true" : fmt::format("{} to {}", key.bounds.min, key.bounds.max);
      if constexpr (std::is_enum_v<Field>) values = fmt::to_string(fmt::join(detail::spellings(*field), ", "));
      described.push_back({std::string(key.path), written(*field).text(), values, std::string(key.meaning)});
    };
    if (!key.meaning.empty()) std::visit(describe, key.field);
  }
  return described;
}

}  // namespace kernbench
