#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <exception>
#include <fstream>
#include <string>
#include <string_view>

#include "kernbench/base/error.hpp"
#include "kernbench/base/shape.hpp"
#include "kernbench/base/source_line.hpp"

using namespace std::chrono_literals;  // NOLINT(google-global-names-in-headers)

template <class Period>
struct doctest::StringMaker<std::chrono::duration<std::int64_t, Period>> {
  static String convert(kernbench::Duration duration) { return kernbench::format_ns(duration).c_str(); }
};

template <>
struct doctest::StringMaker<kernbench::Shape> {
  static String convert(const kernbench::Shape& shape) { return to_string(shape).c_str(); }
};

template <>
struct doctest::StringMaker<std::string> {
  static String convert(const std::string& text) { return text.c_str(); }
};

template <>
struct doctest::StringMaker<std::string_view> {
  static String convert(std::string_view text) { return std::string(text).c_str(); }
};

namespace kernbench::test {

/// The message of the `E` that `action` throws, or "(nothing was thrown)".
template <class E = Error, class Action>
std::string error_of(Action action) {
  try {
    static_cast<void>(action());
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// The line of the caller's file that holds `code` and is nearest to the call, as messages spell it.
inline std::string line_of(std::string_view code, SourceLine here = {}) {
  std::ifstream file{here.file};
  int nearest = 0;
  std::string text;
  for (int line = 1; std::getline(file, text); ++line) {
    const bool matches = text.find(code) != std::string::npos && text.find("line_of(") == std::string::npos;
    if (matches && (nearest == 0 || std::abs(line - here.line) < std::abs(nearest - here.line))) nearest = line;
  }
  return to_string(SourceLine{here.file, nearest});
}

/// `CHECK(message == Has{"unknown key"})`.
struct Has {
  std::string part;

  friend bool operator==(std::string_view text, const Has& wanted) {
    return text.find(wanted.part) != std::string_view::npos;
  }
  friend doctest::String toString(const Has& wanted) {  // NOLINT(readability-identifier-naming)
    return ("... " + wanted.part + " ...").c_str();
  }
};

}  // namespace kernbench::test
