#include "kernbench/config/scalar.hpp"

#include "support/check.hpp"

namespace kernbench::test {
namespace {

std::string integer_refusal(const char* text, Bounds bounds = {}) {
  return error_of<InputError>([&] { parse_integer(text, bounds); });
}

TEST_CASE("numbers are decimal, however they are spelled") {
  for (const char* text : {"1000", "01000", "+1000", " 1000 ", "1e3", "1E+3", "1000.0", "1000.", "1_000", "10000e-1"}) {
    CHECK(parse_integer(text) == 1000);
    CHECK(parse_number(text) == 1000);
  }
  CHECK(parse_number(".5") == 0.5);
  CHECK(parse_integer("-0.0") == 0);
  CHECK(parse_integer("-1.5e1") == -15);
  CHECK(parse_integer("9223372036854775807") == INT64_MAX);
  CHECK(parse_integer("9007199254740993.0") == 9007199254740993);
}

TEST_CASE("what is not a finite decimal number is refused") {
  for (const char* text :
       {"", "nan", ".nan", "inf", "-.inf", "1e999", "0x10", "1 000", "_1", "1_", "+-1", "1e", "true"}) {
    CHECK(!to_number(text));
    CHECK(!to_integer(text));
  }
  CHECK(error_of([] { parse_number("128GB/s"); }) ==
        "expected a number, got '128GB/s'; write the number alone, without a unit");
  CHECK(integer_refusal("1,024") ==
        "expected a whole number, got '1,024'; write it without commas, and with '.' for a decimal point");
  CHECK(integer_refusal("1.5") == "expected a whole number, got '1.5'");
  CHECK(integer_refusal("4.00000000000000000001") == "expected a whole number, got '4.00000000000000000001'");
  CHECK(integer_refusal("1e19") == "expected a whole number that fits in 64 bits, got '1e19'");
  CHECK(integer_refusal("\xe2\x88\x92"
                        "1") == "expected a whole number, got '\\xe2\\x88\\x921'");
}

TEST_CASE("bounds include both ends") {
  CHECK(parse_integer("1", {1, 64}) == 1);
  CHECK(parse_integer("64", {1, 64}) == 64);
  CHECK(integer_refusal("65", {1, 64}) == "expected a value from 1 to 64, got 65");
  CHECK(integer_refusal("1e30", {1, 64}) == "expected a value from 1 to 64, got 1e+30");
  CHECK(integer_refusal("-1", {.min = 0}) == "expected at least 0, got -1");
  CHECK(integer_refusal("9", {.max = 8}) == "expected at most 8, got 9");
}

TEST_CASE("booleans agree in any case") {
  for (const char* text : {"true", "True", "TRUE", "yes", "On", "1"}) CHECK(parse_boolean(text));
  for (const char* text : {"false", "False", "FALSE", "no", "Off", "0"}) CHECK(!parse_boolean(text));
  CHECK(error_of([] { parse_boolean("2"); }) == "expected true or false, got '2'");
}

TEST_CASE("an assignment is split at its first equals sign") {
  CHECK(split_assignment(" q = a=b.npy ") == std::pair<std::string, std::string>{"q", "a=b.npy"});
  CHECK(error_of([] { split_assignment("q"); }) == "expected NAME=VALUE, got 'q'");
  CHECK(error_of([] { split_assignment("=1"); }) == "expected NAME=VALUE, got '=1'");
}

}  // namespace
}  // namespace kernbench::test
