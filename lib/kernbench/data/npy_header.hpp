// Internal: not installed.
#pragma once

#include <iosfwd>
#include <string_view>

#include "kernbench/base/shape.hpp"

namespace kernbench::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  Shape shape;
  bool fortran_order = false;
  /// Whether the byte order is not the host's.
  bool swapped = false;
  /// NumPy's letter: f, i, u or b.
  char kind = 'f';
  Bytes element_bytes = 0;
};

/// Leaves `in`, a file of `file_bytes`, at the first element. Throws InputError, without the file's name, unless the
/// header is valid and exactly its data follows.
NpyHeader read_npy_header(std::istream& in, Bytes file_bytes);

}  // namespace kernbench::detail
