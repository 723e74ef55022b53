#include "study/twice_bench.hpp"

namespace kernbench::test {
namespace {

std::string parsed(const Param& param, const char* text) {
  std::string value;
  const std::string error = error_of<InputError>([&] { value = to_text(param.parse(text)); });
  return value.empty() ? error : value;
}

TEST_CASE("parameters take values as people write them") {
  const Param count = Param::count("n", 4, "");
  CHECK(parsed(count, " 1e3 ") == "1000");
  CHECK(parsed(count, "010") == "10");
  CHECK(parsed(Param::integer("n", 4, ""), "0") == "0");
  CHECK(parsed(Param::number("x", 1.5, ""), "-.125") == "-0.125");
  CHECK(parsed(Param::flag("f", false, ""), "TRUE") == "true");
  CHECK(parsed(Param::choice("c", {"chain", "tree"}, ""), "Tree") == "tree");
  CHECK(parsed(Param::dtype("t", {DType::f32, DType::f16}, ""), "float16") == "f16");
  CHECK(parsed(Param::integers("l", off, ""), "8, 0,5") == "8,0,5");
  CHECK(parsed(Param::integers("l", off, ""), "[8, 5]") == "8,5");
  CHECK(parsed(Param::count("w", off, ""), "OFF") == "off");
}

TEST_CASE("parameters refuse what they cannot mean") {
  const Param count = Param::count("n", 4, "");
  CHECK(parsed(count, "0") == Has{"from 1 to"});
  for (const char* text : {"1.5", "4k", "off", "auto", "nan"}) CHECK(parsed(count, text) == Has{"expected"});
  CHECK(parsed(Param::integers("l", off, ""), "8,,5") == Has{"expected"});
  CHECK(parsed(Param::choice("c", {"chain", "tree"}, ""), "tre") ==
        "unknown value 'tre'; did you mean 'tree'? Known: chain, tree");
  CHECK(parsed(Param::dtype("t", {DType::f32}, ""), "int8") == "unknown value 'i8'; known: f32");
}

TEST_CASE("-p overrides the model, which overrides defaults, and the row reports what was used") {
  const TwiceBench twice;
  const Folder folder;
  const std::string model = folder.write("model.yaml", "48");
  const auto planned = [&](StudyOptions options) {
    options.panels = {"blocked"};
    return plan_study(twice.bench(), options).at(0);
  };
  CHECK(planned({}).integer("cols") == 32);
  CHECK(planned({.model = model}).integer("cols") == 48);
  CHECK(planned({.params = {{"cols", "7"}}, .model = model}).integer("cols") == 7);
  CHECK(planned({.params = {{"rows", "31"}}}).integer("block") == 16);
  CHECK(planned({.params = {{"block", "3"}}}).integer("block") == 3);
  CHECK(planned({.params = {{"block", "auto"}}}).integer("block") == 5);
  CHECK(planned({.params = {{"block", "99"}}}).integer("block") == 10);
  CHECK(planned({}).facts.roofline == 20ns);
  CHECK(twice.runs == 0);

  Point point = planned({});
  CHECK_FALSE(point.has("lens"));
  CHECK(error_of([&] { return point.flag("rows"); }) == "twice: parameter 'rows' was read as a flag, but it is 10");
  point.fix("layers", 3, "input 'a'");
  CHECK(error_of([&] { point.fix("layers", 4, "input 'b'"); }) ==
        "input 'b' makes layers=4, but input 'a' makes layers=3");
  CHECK(error_of([&] { point.fix("dtype", "i8", "input 'b'"); }) == Has{"input 'b' makes dtype=i8: unknown value"});
}

TEST_CASE("a bench's declaration is checked when it is added") {
  const auto run = [](Run&) { return Result{}; };
  const auto refusal = [](const Bench& bench) {
    return error_of<InputError>([&] { TwiceBench{}.benches.add(bench); });
  };
  CHECK(refusal({.name = "b"}) == "b: a bench needs at least one panel");
  CHECK(refusal({.name = "b", .panels = {{"p"}}}) == "b: panel 'p' has nothing to run");
  CHECK(refusal({.name = "milestone-twice", .panels = {{.name = "p", .run = run}}}) ==
        "bench 'milestone-twice' is already registered");
  CHECK(refusal({.name = "b", .params = {Param::count("n", 1, ""), Param::count("n", 2, "")}}) ==
        "b: parameter 'n' is declared twice");
  CHECK(refusal({.name = "b", .panels = {{.name = "p", .defaults = {{"n", 1}}, .run = run}}}) ==
        "b: unknown parameter 'n'; there are none");
}

}  // namespace
}  // namespace kernbench::test
