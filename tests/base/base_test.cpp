#include "kernbench/base/dtype.hpp"
#include "kernbench/base/host.hpp"
#include "kernbench/base/range.hpp"
#include "kernbench/base/registry.hpp"
#include "kernbench/base/small_list.hpp"
#include "kernbench/base/source_line.hpp"
#include "support/check.hpp"

namespace kernbench::test {
namespace {

TEST_CASE("durations round up to a picosecond, but not for floating-point noise") {
  CHECK(transfer_time(1, 3) == Duration{334});
  CHECK(transfer_time(mib, 128) == 8192ns);
  CHECK(from_ns(0.1 + 0.2) == Duration{300});
  CHECK(from_ns(0.3001) == Duration{301});
  CHECK(error_of([] { from_ns(1e30); }) == Has{"the clock's range of 26 days"});
}

TEST_CASE("times and sizes print with their units") {
  CHECK(format_ns(1840ns) == "1840 ns");
  CHECK(format_ns(Duration{1500}) == "1.5 ns");
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(1536) == "1.5 KiB");
  CHECK(format_bytes(6 * gib) == "6 GiB");
}

TEST_CASE("a shape refuses sizes that are negative or would overflow") {
  CHECK(Shape{}.size() == 1);
  CHECK(Shape{3, 0, 5}.size() == 0);
  CHECK(error_of([] { return Shape{4, -1}.size(); }) == "shape [4, -1] has a negative size");
  CHECK(error_of([] { return Shape{Index{1} << 40, Index{1} << 40}.size(); }) == Has{"past the limit of 2^48"});
}

TEST_CASE("a type answers to its usual spellings") {
  for (const char* spelling : {"f16", "fp16", "float16", "FP16", "half"}) CHECK(parse_dtype(spelling) == DType::f16);
  for (const DType dtype : all_dtypes) CHECK(parse_dtype(name_of(dtype)) == dtype);
  CHECK(error_of([] { parse_dtype(""); }) == "unknown dtype ''; known: f32, f16, bf16, f8, i8, i32");
}

TEST_CASE("a split that does not divide gives the first parts one more") {
  CHECK(split_evenly(10, 4, 1) == Range{3, 3});
  CHECK(split_evenly(10, 4, 2) == Range{6, 2});
  CHECK(split_evenly(2, 4, 3) == Range{2, 0});
}

TEST_CASE("blocks cover a size, and the last is short") {
  std::vector<Range> seen;
  for (const Range block : blocks(10, 4)) seen.push_back(block);
  CHECK(seen == std::vector<Range>{{0, 4}, {4, 4}, {8, 2}});
  CHECK(blocks(0, 4).size() == 0);
  CHECK(error_of([] { blocks(10, 0); }) == "a block needs at least one element, got 0");
}

TEST_CASE("a registry refuses a repeated name, and suggests the nearest for an unknown one") {
  Registry<int> sizes{"size"};
  sizes.add("latency_ns", 1, {"delay"});
  sizes.add("bandwidth", 2);
  CHECK(sizes.at("delay") == 1);
  CHECK(error_of([&] { sizes.add("delay", 3); }) == "size 'delay' is already registered");
  CHECK(error_of([&] { return sizes.at("latncy_ns"); }) ==
        "unknown size 'latncy_ns'; did you mean 'latency_ns'? Known: latency_ns, bandwidth");
  CHECK(error_of([&] { return sizes.at("latency"); }) == Has{"did you mean 'latency_ns'?"});
  CHECK(error_of([&] { return sizes.at("zz"); }) == "unknown size 'zz'; known: latency_ns, bandwidth");
}

TEST_CASE("a small list refuses to grow past its capacity") {
  SmallList<int, 2> list{4, 5};
  CHECK(list[1] == 5);
  CHECK(error_of([&] { list.push_back(6); }) == "this list holds at most 2 items");
}

TEST_CASE("a defaulted SourceLine is the caller's line") {
  const auto where = [](SourceLine line = {}) { return line; };
  CHECK(to_string(where()) == Has{"tests/base/base_test.cpp:" + std::to_string(__LINE__)});
}

TEST_CASE("values beyond the host's memory are refused, pointing to a timing-only run") {
  CHECK(error_of<InputError>([] { require_host_memory(1e18, "k"); }) == Has{"--timing-only"});
}

}  // namespace
}  // namespace kernbench::test
