#include "kernbench/config/config_reader.hpp"

#include "kernbench/config/document_file.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

TEST_CASE("a reader takes typed values, quoted or not") {
  const Document document = parse_document("{n: '1e3', x: 0.5, b: \"TRUE\", t: float16, s: 007, off: null}", "a.yaml");
  ConfigReader in{document};
  CHECK(in.required<Index>("n") == 1000);
  CHECK(in.optional<double>("x", 9) == 0.5);
  CHECK(in.optional<double>("y", 9) == 9);
  CHECK(in.required<bool>("b"));
  CHECK(in.required<DType>("t") == DType::f16);
  CHECK(in.required<std::string>("s") == "007");
  CHECK(!in.has("off"));
  CHECK(!in.child("absent").find<Index>("n"));
  CHECK_NOTHROW(in.reject_unread_keys());
}

TEST_CASE("a reader's errors give the file, line, column and path") {
  const Document document = parse_document("a:\n  size: [1, x]\n  byts: 3\n  none:\nop: reed\n", "a.yaml");
  ConfigReader root{document};
  ConfigReader in = root.child("a");
  CHECK(error_of([&] { in.required<Index>("size"); }) == "a.yaml:2:3: a.size: expected a whole number, got a list");
  CHECK(error_of([&] { return in.child("size").entries()[1].as<double>(); }) ==
        "a.yaml:2:13: a.size[1]: expected a number, got 'x'");
  CHECK(error_of([&] { in.optional<Index>("none", 1); }) == "a.yaml:4:3: a.none: expected a whole number, got nothing");
  CHECK(error_of([&] { in.required<Index>("bytes"); }) ==
        "a.yaml:1:1: a: missing key 'bytes'; found: size, byts, none");
  CHECK(error_of([&] { in.reject_unread_keys(); }) ==
        "a.yaml:3:3: a: unknown key 'byts'; did you mean 'bytes'? Known: size, none, bytes");
  CHECK(error_of([&] {
          return root.child("op").one_of({"read", "write"});
        }) == "a.yaml:5:1: op: unknown value 'reed'; did you mean 'read'? Known: read, write");
  CHECK(error_of([&] { root.child("op").members(); }) == "a.yaml:5:1: op: expected keys with values, got 'reed'");
}

TEST_CASE("a lone value stands for a list of one") {
  const Document document = parse_document("{one: 1, two: [1, 2], none: }", "a.yaml");
  ConfigReader in{document};
  std::string sizes;
  for (const ConfigReader& member : in.members()) sizes += member.key() + std::to_string(member.entries().size());
  CHECK(sizes == "one1two2none0");
  CHECK_NOTHROW(in.reject_unread_keys());
}

}  // namespace
}  // namespace kernbench::test
