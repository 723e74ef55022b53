#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "kernbench/data/host_array.hpp"

// NumPy's .npy files: versions 1 to 3, C or Fortran order, either byte order, and real, integer or boolean elements.
// Readers throw InputError, naming the file and the cause, and check its length before they allocate.
namespace kernbench {

struct NpyInfo {
  Shape shape;
  /// The machine's type for the file's: f16 and i8 for themselves (and i8 for booleans), f32 for other reals, and i32
  /// for other integers.
  DType dtype = DType::f32;
};

/// Reads only the header, but refuses a file of the wrong length.
NpyInfo read_npy_info(const std::filesystem::path& path);

/// Rounds the values to `dtype`, by default NpyInfo's. A value too large for it, or a fraction for an integer type,
/// is refused.
HostArray read_npy(const std::filesystem::path& path, std::optional<DType> dtype = {});
/// The same from a file's bytes. Errors call it `name`.
HostArray parse_npy(std::string_view bytes, std::string_view name, std::optional<DType> dtype = {});

/// NumPy has no bf16 or f8, so those are written as f32, which holds them exactly. The caller checks the stream.
void write_npy(std::ostream& out, const HostArray& values);

}  // namespace kernbench
