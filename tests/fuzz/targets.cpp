#include "fuzz/targets.hpp"

#include <sstream>
#include <stdexcept>

#include "kernbench/config/document_file.hpp"
#include "kernbench/config/scalar.hpp"
#include "kernbench/config/topology_file.hpp"

namespace kernbench::fuzz {
namespace {

/// Not an Error, so that it is never taken for a refusal.
void expect(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

std::vector<std::string> lines_of(std::string_view text) {
  std::istringstream in{std::string(text)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// Whatever was read can be written as JSON that reads back. Keys that are not UTF-8 may become equal on the way.
void write_and_read_back(const Document& document) {
  const std::string json = to_json(document);
  if (json.find("\xef\xbf\xbd") != std::string::npos) return;
  try {
    expect(parse_document(json, "again.json") == document, "JSON reads back the same");
  } catch (const InputError& error) {
    expect(false, error.what());
  }
}

void read_yaml(std::string_view input) { write_and_read_back(parse_document(input, "fuzz.yaml")); }
void read_json(std::string_view input) { write_and_read_back(parse_document(input, "fuzz.json")); }

void read_number(std::string_view input) {
  const Index whole = parse_integer(input);
  expect(static_cast<double>(whole) == parse_number(input), "a whole number is the same as a real one");
}

void check_resolved(const Topology& topology) {
  const Document resolved = to_document(topology);
  expect(to_document(read_topology(parse_document(to_yaml(resolved), "again.yaml"))) == resolved,
         "a resolved topology reads back the same");
  expect(topology.slice_bytes() > 0 && topology.pe_count() > 0, "a machine has PEs and memory");
}

void read_topology_file(std::string_view input) { check_resolved(read_topology(parse_document(input, "fuzz.yaml"))); }
void read_overrides(std::string_view input) { check_resolved(read_topology({}, lines_of(input))); }

Registry<Target> make_targets() {
  Registry<Target> all{"fuzz target"};
  all.add("yaml", {read_yaml,
                   {"%YAML 1.2\n---\na: &x {b: [1, 2.5e3, true, ~]}\nc:\n  <<: [*x]\n  d: !!str 'e'\n",
                    "- \"\\u00e9\\n\" # note\r\n- |\r\n  text\r\n- ? k\r\n  : v\r\n...\r\n"}});
  all.add("json", {read_json, {R"({"a": [1, -2.5e3, true, null, "\u00e9\n"], /* note */ "b": {}})"}});
  all.add("number", {read_number, {"-1_024.50e2", "+9223372036854775807"}});
  all.add("topology", {read_topology_file, {std::string(preset_text("default"))}});
  all.add("set", {read_overrides, {"system.sips=2\nsystem.network=torus\ncube.pes={rows: 3, cols: 1e1}\npe.clock_ghz=1.5"}});
  return all;
}

}  // namespace

const Registry<Target>& targets() {
  static const Registry<Target> all = make_targets();
  return all;
}

}  // namespace kernbench::fuzz
