#include "kernbench/data/npy_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <istream>
#include <string>
#include <vector>

#include "kernbench/config/config_reader.hpp"
#include "kernbench/config/document_file.hpp"

namespace kernbench::detail {
namespace {

/// NumPy itself refuses headers of more than 10000 bytes.
constexpr Bytes max_npy_header_bytes = 64 * kib;

constexpr std::string_view numbers_only = "; save an array of numbers, such as array.astype('float32')";

void set_element_type(NpyHeader& header, std::string_view descr) {
  std::string_view code = descr;
  if (!code.empty() && std::string_view("<>|=").find(code[0]) != std::string_view::npos) {
    header.swapped = code[0] == (std::endian::native == std::endian::little ? '>' : '<');
    code.remove_prefix(1);
  }
  constexpr std::array<std::string_view, 12> known{"f2", "f4", "f8", "i1", "i2", "i4",
                                                   "i8", "u1", "u2", "u4", "u8", "b1"};
  if (std::find(known.begin(), known.end(), code) != known.end()) {
    header.kind = code[0];
    header.element_bytes = code[1] - '0';
    return;
  }
  std::string_view what = "elements of an unsupported type";
  if (code.starts_with('O')) what = "an object array";
  if (code.starts_with('c')) what = "complex numbers";
  if (code.starts_with('U') || code.starts_with('S')) what = "text";
  if (code.starts_with('V')) what = "raw bytes, which is how NumPy saves bfloat16 and float8";
  throw InputError(fmt::format("it holds {} (descr {}){}", what, excerpt(descr), numbers_only));
}

/// With brackets for its tuples, the header's Python dictionary is YAML.
Document parse_dictionary(std::string text) {
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  return naming_errors("its header", [&] { return parse_document(text, ""); });
}

NpyHeader header_from(const Document& dictionary) {
  ConfigReader in{dictionary, "its header"};
  for (const char* key : {"descr", "fortran_order", "shape"}) in.has(key);
  in.reject_unread_keys();
  if (in.child("descr").node().is_list()) throw InputError(fmt::format("it holds a structured array{}", numbers_only));
  std::vector<Index> sizes;
  for (const ConfigReader& entry : in.required_child("shape").entries()) {
    auto size = entry.as<std::string>();
    if (size.ends_with('L')) size.pop_back();  // Python 2 wrote long integers so.
    sizes.push_back(entry.locating([&] { return parse_integer(size); }));
  }
  NpyHeader header{Shape::of(sizes), in.required<bool>("fortran_order")};
  set_element_type(header, in.required<std::string>("descr"));
  return header;
}

/// Fewer than `count` bytes at the end of the file.
std::string read_up_to(std::istream& in, Bytes count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  bytes.resize(static_cast<std::size_t>(in.read(bytes.data(), count).gcount()));
  return bytes;
}

std::string read_header_bytes(std::istream& in, Bytes count) {
  std::string bytes = read_up_to(in, count);
  if (std::ssize(bytes) < count) throw InputError("it is truncated: it ends inside its header");
  return bytes;
}

}  // namespace

NpyHeader read_npy_header(std::istream& in, Bytes file_bytes) {
  const std::string magic = read_up_to(in, std::ssize(npy_magic));
  if (magic.empty()) throw InputError("it is empty");
  if (magic.starts_with("PK")) {
    throw InputError("it is a zip archive, as numpy.savez and torch.save write; save one array with numpy.save");
  }
  if (!npy_magic.starts_with(magic)) throw InputError("it is not a .npy file; save the array with numpy.save");

  const std::string version = read_header_bytes(in, 2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    throw InputError(fmt::format("it has .npy version {}.{}; known versions: 1.0, 2.0, 3.0", major, minor));
  }
  const std::string length = read_header_bytes(in, major == 1 ? 2 : 4);
  Bytes header_bytes = 0;
  for (auto byte = length.rbegin(); byte != length.rend(); ++byte) {
    header_bytes = header_bytes * 256 + static_cast<unsigned char>(*byte);
  }
  if (header_bytes > max_npy_header_bytes) {
    throw InputError(fmt::format("its header of {} bytes is past the limit of {}", header_bytes,
                                 format_bytes(max_npy_header_bytes)));
  }

  const NpyHeader header = header_from(parse_dictionary(read_header_bytes(in, header_bytes)));
  const Bytes needed = header.shape.size() * header.element_bytes;
  const Bytes found = file_bytes - std::ssize(magic) - std::ssize(version) - std::ssize(length) - header_bytes;
  if (found != needed) {
    throw InputError(fmt::format("it {}: shape {} needs {} bytes of data, and it has {}",
                                 found < needed ? "is truncated" : "holds more than one array's data",
                                 to_string(header.shape), needed, found));
  }
  return header;
}

}  // namespace kernbench::detail
