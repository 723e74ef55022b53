#pragma once

#include <string>
#include <string_view>

namespace kernbench {

/// As a defaulted parameter, `SourceLine line = {}`, it is the caller's line.
/// (clang 14 has no `std::source_location`.)
struct SourceLine {
  constexpr SourceLine(const char* file_name = __builtin_FILE(), int line_number = __builtin_LINE())
      : file(file_name), line(line_number) {}

  const char* file;
  int line;
};

/// "kernels/gemm/blocked.cpp:42".
inline std::string to_string(SourceLine where) {
  std::string_view file = where.file;
  // Compilers are given paths by way of the build folder, which say nothing about the file.
  if (const std::size_t up = file.rfind("../"); up != std::string_view::npos) file.remove_prefix(up + 3);
  return std::string(file) + ':' + std::to_string(where.line);
}

}  // namespace kernbench
