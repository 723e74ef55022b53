#include "kernbench/config/document.hpp"

#include <cmath>

#include "kernbench/config/document_file.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

Document sample_result() {
  Document row = Document::map({{"ok", true}, {"latency_ns", 186.0}, {"error", Document{}}});
  row.set("done_ns", Document::list({1, 2.5})).push_back(1e-5);
  return Document::map({{"schema", 1}, {"rows", Document::list({row})}, {"params", Document::map()}});
}

TEST_CASE("a document built in code is written as JSON, in the order it was built") {
  CHECK(to_json(sample_result()) == R"({
  "schema": 1,
  "rows": [
    {
      "ok": true,
      "latency_ns": 186.0,
      "error": null,
      "done_ns": [1, 2.5, 1.0e-05]
    }
  ],
  "params": {}
})");
  CHECK(to_json(sample_result().at("rows"), JsonLayout::one_line) ==
        R"([{"ok": true, "latency_ns": 186.0, "error": null, "done_ns": [1, 2.5, 1.0e-05]}])");
}

TEST_CASE("what is written reads back the same") {
  Document document = sample_result();
  for (const char* text :
       {"", "12", "true", "No", "null", "~", "<<", "a: b", "#x", "*x", " x", "a\"\\\n\t", "\xc3\xa9"}) {
    document.set(text, text);
  }
  document.set("exact", Document::list({0.1, 1.0 / 3, 1e300, INT64_MIN, INT64_MAX, UINT64_MAX}));
  CHECK(parse_document(to_json(document), "a.json") == document);
  CHECK(parse_document(to_yaml(document), "a.yaml") == document);
  CHECK(parse_document(to_json(document), "a.yaml") == document);
}

TEST_CASE("the JSON is valid whatever the values") {
  const auto json = [](const char* yaml) { return to_json(parse_document(yaml, "a.yaml"), JsonLayout::one_line); };
  CHECK(json("[010, +1, .5, 5., 1_000, 1e3, TRUE, '7', .nan]") ==
        R"([10, 1, 0.5, 5.0, 1000, 1000.0, true, "7", ".nan"])");
  CHECK(to_json(Document::list({std::nan(""), HUGE_VAL})) == "[null, null]");
  CHECK(json_string("a\xff") == "\"a\xef\xbf\xbd\"");
}

TEST_CASE("Python's bare NaN and Infinity are read as text, in JSON that is otherwise as strict") {
  const auto json = [](const char* text) { return to_json(parse_document(text, "a.json"), JsonLayout::one_line); };
  CHECK(json("[NaN,Infinity, -Infinity, -1]") == R"(["NaN", "Infinity", "-Infinity", -1])");
  CHECK(json(R"(["\" NaN", "\\", NaN, /*/ " **/ NaN])") == R"(["\" NaN", "\\", "NaN", "NaN"])");
  CHECK(json("[1, // 2\" NaN\nNaN]") == R"([1, "NaN"])");
  for (const char* text : {"[Inf]", "[NaNa]", "[-NaN]", "[nan]", "[Infinity1]"}) {
    CHECK(error_of([&] { return json(text); }).find("invalid JSON") != std::string::npos);
  }
  CHECK(parse_document("[NaN,\n  Infinity]", "a.json").items()[1].place().prefix() == "a.json:2:3: ");
}

TEST_CASE("JSON that was edited by hand is refused with the likely cause") {
  const auto refusal = [](const char* text) { return error_of([&] { return parse_document(text, "a.json"); }); };
  CHECK(refusal("[1,]").ends_with("; JSON has no comma after the last entry"));
  CHECK(refusal(R"({"a": 1,})").ends_with("; JSON has no comma after the last entry"));
  CHECK(refusal("").ends_with("; the file is empty"));
  CHECK_FALSE(refusal("[1,").ends_with("empty"));
}

TEST_CASE("set replaces a member where it stands") {
  Document map = Document::map({{"a", 1}, {"c", 3}});
  map.set("a", "x");
  CHECK(to_yaml(map) == "a: x\nc: 3\n");
  CHECK(map.find("b") == nullptr);
  CHECK(error_of([&] { return map.at("b"); }) == "missing key 'b'");
}

TEST_CASE("a dotted path leads through nested maps, which take the place of what is set") {
  Document map = Document::map({{"a", 1}});
  map.set_path("b.c.d", 2);
  map.set_path("b.e", parse_document("\n  3", "a.yaml"));
  CHECK(to_json(map, JsonLayout::one_line) == R"({"a": 1, "b": {"c": {"d": 2}, "e": 3}})");
  CHECK(map.at_path("b.c.d") == Document(2));
  CHECK(error_of([&] { return map.at_path("b.f.g"); }) == "a.yaml:2:3: missing key 'f'");
}

TEST_CASE("documents are equal when their values are") {
  CHECK(Document::scalar("1e3") == Document{1000});
  CHECK(Document::scalar("True") == Document{true});
  CHECK(Document{"1"} != Document{1});
  CHECK(Document{INT64_MAX} != Document{INT64_MAX - 1});
  CHECK(Document::map({{"a", 1}}) != Document::map({{"b", 1}}));
  CHECK(Document::list({1}) != Document::list({1, 1}));
}

}  // namespace
}  // namespace kernbench::test
