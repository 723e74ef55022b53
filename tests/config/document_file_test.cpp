#include "kernbench/config/document_file.hpp"

#include <cstdlib>

#include "support/check.hpp"
#include "support/files.hpp"

namespace kernbench::test {
namespace {

std::string as_json(std::string_view text, const char* name = "a.yaml") {
  return to_json(parse_document(text, name), JsonLayout::one_line);
}

std::string refusal(std::string_view text, const char* name = "a.yaml", DocumentLimits limits = {}) {
  return error_of<InputError>([&] { parse_document(text, name, limits); });
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST_CASE("line endings, byte-order marks and comments change nothing") {
  const std::string clean = R"({"a": 1, "b": {"c": "x"}})";
  CHECK(as_json("# note\r\na: 1 # one\r\nb:\r\n  c: x\r\n") == clean);
  CHECK(as_json("# note\ra: 1\rb:\r  c: x\r") == clean);
  CHECK(as_json("\xef\xbb\xbf---\na: 1\nb: {c: x}\n...\n") == clean);
  CHECK(as_json("a: 1\nb: {c: x}\n---\n") == clean);
  CHECK(as_json("\xef\xbb\xbf{\"a\": 1, // one\r\n\"b\": {\"c\": \"x\"}}\r\n", "A.JSON") == clean);
  std::string utf16 = "\xff\xfe";
  for (const char letter : std::string("a: 1\r\nb: {c: x}\r\n")) utf16 += {letter, '\0'};
  CHECK(as_json(utf16) == clean);
  CHECK(as_json("") == "null");
  CHECK(as_json("7") == "7");
  CHECK(as_json("# nothing\n") == "null");
}

TEST_CASE("blanks that an editor does not show are named") {
  CHECK(refusal("```yaml\na: 1\n```\n") == Has{"starts with a Markdown fence"});
  CHECK(refusal("a:\n\tb: 1\n") == Has{"; line 2 is indented with a tab, where YAML needs plain spaces"});
  CHECK(refusal("a:\u00a01\nb: 2\n") == Has{"; line 1 has a no-break space, where YAML needs plain spaces"});
}

TEST_CASE("a long whole number keeps its digits however it is spelled, and a NUL does not end a file") {
  CHECK(as_json(" 333333333333327298.\r\n") == "333333333333327298");
  CHECK(as_json("666666666663300001e00", "a.json") == "666666666663300001");
  CHECK(refusal(std::string_view{"{}\0{}", 5}, "a.json") == Has{"there is more after a NUL byte"});
}

TEST_CASE("an empty file does not pass for a file of defaults") {
  const Folder folder;
  const std::string file = folder.write("chip.yaml", "# nothing\n");
  CHECK(error_of<InputError>([&] { read_document(file); }) == file + ": the file is empty");
}

TEST_CASE("aliases are copied, and a map's own keys win over merged ones") {
  CHECK(as_json("a: &n 5\nb: *n") == R"({"a": 5, "b": 5})");
  CHECK(as_json("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}") ==
        R"([{"x": 1, "y": 1}, {"y": 2, "z": 2}, {"x": 3, "y": 1, "z": 2}])");
  CHECK(as_json("- &a {x: 1}\n- &b {<<: *a, y: 2}\n- {<<: *b}") == R"([{"x": 1}, {"y": 2, "x": 1}, {"y": 2, "x": 1}])");
  CHECK(as_json("'<<': 1") == R"({"<<": 1})");
  CHECK(as_json("{a: <<, b: [<<], <<: []}") == R"({"a": "<<", "b": ["<<"]})");
}

TEST_CASE("every value knows where it was written") {
  const Document yaml = parse_document("a: 1\nb:\n  - x\n  - {c: 2}\n", "a.yaml");
  CHECK(yaml.at("b").place().prefix() == "a.yaml:2:1: ");
  CHECK(yaml.at("b").items()[1].at("c").place().prefix() == "a.yaml:4:6: ");
  const Document json = parse_document("{\"a\": 1\n, \"b\": [7,\n  {\"c\": 2}, 8\n]}", "a.json");
  CHECK(json.at("b").place().prefix() == "a.json:2:3: ");
  CHECK(json.at("b").items()[1].place().prefix() == "a.json:3:3: ");
  CHECK(json.at("b").items()[2].place().prefix() == "a.json:3:13: ");
  CHECK(parse_document("[1, // one\n /* two */ 2.5/**/]", "a.json").items()[1].place().prefix() == "a.json:2:12: ");
  CHECK(refusal("a: 1\na: 2", "") == "repeated key 'a', first given on line 1");
}

TEST_CASE("what would be dropped or guessed is refused") {
  CHECK(refusal("a: 1\nb: 2\na: 3") == "a.yaml:3:1: repeated key 'a', first given on line 1");
  CHECK(refusal("{\"a\": 1,\n \"a\": 1}", "a.json") == "a.json:2:2: repeated key 'a', first given on line 1");
  CHECK(refusal("a: 1\n---\na: 2") == "a.yaml:3:1: a second YAML document starts here, and a file may hold only one");
  CHECK(refusal("{a: 1}, {b: 2}") == Has{"a second YAML document"});
  CHECK(refusal("a: &x [*x]") == "a.yaml:1:8: an alias may not be used inside its own anchor");
  CHECK(refusal("<<: 3") == "a.yaml:1:1: '<<' needs a map or a list of maps to merge");
  CHECK(refusal("<<: {a: 1}\n<<: {b: 1}") == Has{"a.yaml:2:1: repeated key '<<'; merge several maps with"});
  CHECK(refusal("[a]: 1") == "a.yaml:1:1: expected a name as the key");
  CHECK(refusal("a: !include b.yaml") == "a.yaml:1:4: the YAML tag '!include' is not supported");
  CHECK(refusal("a: *x") == Has{"a.yaml:1:4: invalid YAML: the referenced anchor is not defined"});
  CHECK(refusal("a: [1\nb: 2") == Has{"a.yaml:2:2: invalid YAML: "});
  CHECK(refusal("{\n\"a\": 1,\n}", "a.json") == Has{": invalid JSON: unexpected '}'; expected string literal"});
  CHECK(refusal("", "a.json") == Has{"a.json: invalid JSON: unexpected end of input"});
}

TEST_CASE("limits on size, depth and expansion stop a document early") {
  CHECK(refusal(std::string(mib + 1, ' ')) == "a.yaml: larger than the limit of 1 MiB");
  CHECK(as_json(repeated("[", 32) + repeated("]", 32)).size() == 64);
  CHECK(refusal(repeated("[", 33) + repeated("]", 33)) == "a.yaml:1:33: nested more than 32 levels deep");
  CHECK(refusal(repeated("[", 100'000), "a.json") == "a.json:1:33: nested more than 32 levels deep");
  CHECK(refusal("- &a [[1]]\n- [*a]", "a.yaml", {.depth = 3}) == "a.yaml:2:4: nested more than 3 levels deep");

  std::string laughs = "a: &a [x, x, x, x, x, x, x, x, x]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    laughs +=
        std::string{name, ':', ' ', '&', name, ' ', '['} + repeated(std::string{'*', char(name - 1), ','}, 9) + "]\n";
  }
  CHECK(refusal(laughs) == Has{"more than 100000 keys and values, with aliases expanded"});
  CHECK(refusal("- &a " + std::string(100'000, 'x') + repeated("\n- *a", 1000)) == Has{"more than 100000 keys"});
}

TEST_CASE("a YAML list in brackets is limited, since the parser holds all of it") {
  CHECK(refusal(repeated("[12345678901234567890123456789012345678901234567890, ", 12'000)) ==
        Has{"one YAML value, or list in brackets, is longer than 512 KiB; start each entry of a long list with '- '"});
  CHECK(as_json(repeated("# 345678901234567890123456789012345678901234567890\n", 12'000) + "a") == "\"a\"");
}

TEST_CASE("a list is handed over one entry at a time") {
  const Folder folder;
  std::string seen;
  const auto note = [&](const Document& entry) {
    seen += entry.place().prefix() + to_json(entry, JsonLayout::one_line);
  };
  read_list(folder.write("a.yaml", "- &a {x: 1}\n- {<<: *a, y: 2}\n"), note);
  read_list(folder.write("a.json", "[3]"), note);
  read_list(folder.write("a.yaml", ""), note);
  CHECK(seen ==
        folder / R"(a.yaml:1:3: {"x": 1})" + folder / R"(a.yaml:2:3: {"y": 2, "x": 1})" + folder / "a.json:1:2: 3");
  const auto refusal_of = [&](const char* text) {
    return error_of([&] { read_list(folder.write("a.yaml", text), note); });
  };
  CHECK(refusal_of("x: 1") == folder / "a.yaml:1:1: expected a list of entries, got a map");
  CHECK(refusal_of("x") == folder / "a.yaml:1:1: expected a list of entries, got 'x'");
}

TEST_CASE("a list may hold more nodes than a document" * doctest::test_suite("slow")) {
  Index entries = 0;
  read_list(Folder{}.write("a.json", "[" + repeated(R"({"a":1,"b":2},)", 300'000) + "1]"),
            [&](const Document&) { ++entries; });
  CHECK(entries == 300'001);
}

TEST_CASE("a file that cannot be read is named, with the reason") {
  const std::string root = std::getenv("KERNBENCH_SOURCE");
  CHECK(error_of<InputError>([] { read_document("absent.yaml"); }) ==
        "cannot read absent.yaml: No such file or directory");
  CHECK(error_of<InputError>([&] { read_document(root); }) == "cannot read " + root + ": Is a directory");
}

}  // namespace
}  // namespace kernbench::test
