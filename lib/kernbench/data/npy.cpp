#include "kernbench/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

#include "kernbench/data/matrix.hpp"
#include "kernbench/data/npy_header.hpp"

namespace kernbench {
namespace {

using detail::NpyHeader;

/// Elements read and converted at a time.
constexpr Index npy_chunk = 16384;

DType machine_type(const NpyHeader& header) {
  if (header.kind == 'f') return header.element_bytes == 2 ? DType::f16 : DType::f32;
  return header.element_bytes == 1 && header.kind != 'u' ? DType::i8 : DType::i32;
}

template <class T>
std::vector<double> doubles_from(std::span<const std::byte> bytes) {
  std::vector<T> stored(bytes.size() / sizeof(T));
  std::memcpy(stored.data(), bytes.data(), bytes.size());
  return {stored.begin(), stored.end()};
}

template <class Signed>
std::vector<double> doubles_from_integers(const NpyHeader& header, std::span<const std::byte> bytes) {
  return header.kind == 'i' ? doubles_from<Signed>(bytes) : doubles_from<std::make_unsigned_t<Signed>>(bytes);
}

std::vector<double> doubles_from(const NpyHeader& header, std::span<const std::byte> bytes) {
  if (header.kind == 'f' && header.element_bytes == 2) {
    HostArray halves(std::ssize(bytes) / 2, DType::f16);
    std::copy(bytes.begin(), bytes.end(), halves.bytes().begin());
    return halves.to<double>();
  }
  if (header.kind == 'f') return header.element_bytes == 4 ? doubles_from<float>(bytes) : doubles_from<double>(bytes);
  switch (header.element_bytes) {
    case 1: return doubles_from_integers<std::int8_t>(header, bytes);
    case 2: return doubles_from_integers<std::int16_t>(header, bytes);
    case 4: return doubles_from_integers<std::int32_t>(header, bytes);
    default: return doubles_from_integers<std::int64_t>(header, bytes);
  }
}

/// Refuses what would be changed by more than rounding.
HostArray round_faithfully(const std::vector<double>& values, DType dtype) {
  for (const double value : values) {
    // f8 would saturate an infinity.
    const bool changed = is_integer(dtype) ? std::trunc(value) != value : dtype == DType::f8 && std::isinf(value);
    if (changed || !in_range_of(dtype, value)) {
      throw InputError(fmt::format("it holds the value {}, which does not fit {}", value, name_of(dtype)));
    }
  }
  return HostArray::of(values, std::ssize(values), dtype);
}

/// `stored` has the elements of `shape` with the first axis running fastest.
HostArray from_fortran_order(const HostArray& stored, const Shape& shape) {
  HostArray array(shape, stored.dtype());
  // Each choice of the middle axes leaves a matrix of the first axis by the last.
  const Index rows = shape[0];
  const Index cols = shape[shape.rank() - 1];
  const Index second = shape.rank() > 2 ? shape[1] : 1;
  const Index third = shape.rank() > 3 ? shape[2] : 1;
  const auto from = detail::Matrix::dense(stored.bytes().data(), cols, second * third * rows, array.dtype());
  const auto to = detail::Matrix::dense(array.bytes().data(), rows, second * third * cols, array.dtype());
  for (Index j = 0; j < second; ++j) {
    for (Index k = 0; k < third; ++k) {
      copy_elements(from.block(0, cols, (k * second + j) * rows, rows).transposed(),
                    to.block(0, rows, (j * third + k) * cols, cols));
    }
  }
  return array;
}

HostArray read_npy_array(std::istream& in, Bytes file_bytes, std::optional<DType> wanted) {
  const NpyHeader header = detail::read_npy_header(in, file_bytes);
  const DType dtype = wanted.value_or(machine_type(header));
  const bool as_stored = header.kind == 'f' && !is_integer(dtype) && dtype == machine_type(header) &&
                         size_of(dtype) == header.element_bytes;
  HostArray array(header.shape, dtype);
  std::vector<std::byte> chunk;
  for (const Range part : blocks(array.size(), npy_chunk)) {
    chunk.resize(static_cast<std::size_t>(part.count * header.element_bytes));
    if (!in.read(static_cast<char*>(static_cast<void*>(chunk.data())), std::ssize(chunk))) {
      throw InputError("it could not be read to its end");
    }
    for (auto element = chunk.begin(); header.swapped && element != chunk.end(); element += header.element_bytes) {
      std::reverse(element, element + header.element_bytes);
    }
    const HostArray rounded = as_stored ? HostArray{} : round_faithfully(doubles_from(header, chunk), dtype);
    const std::span<const std::byte> bytes = as_stored ? chunk : rounded.bytes();
    std::copy(bytes.begin(), bytes.end(), array.bytes().begin() + part.first * size_of(dtype));
  }
  if (header.fortran_order && header.shape.rank() > 1 && array.size() > 0) {
    return from_fortran_order(array, header.shape);
  }
  return array;
}

template <class Read>
auto with_npy_file(const std::filesystem::path& path, Read read) {
  return naming_errors(path.string(), [&] {
    std::error_code error;
    const auto bytes = static_cast<Bytes>(std::filesystem::file_size(path, error));
    if (error == std::errc::not_supported) throw InputError("cannot read it: it is not a regular file");
    if (error) throw InputError("cannot read it: " + error.message());
    std::ifstream in(path, std::ios::binary);
    if (!in) throw InputError("cannot read it: " + std::generic_category().message(errno));
    return read(in, bytes);
  });
}

}  // namespace

NpyInfo read_npy_info(const std::filesystem::path& path) {
  const NpyHeader header = with_npy_file(path, detail::read_npy_header);
  return {header.shape, machine_type(header)};
}

HostArray read_npy(const std::filesystem::path& path, std::optional<DType> dtype) {
  return with_npy_file(path, [&](std::istream& in, Bytes bytes) { return read_npy_array(in, bytes, dtype); });
}

HostArray parse_npy(std::string_view bytes, std::string_view name, std::optional<DType> dtype) {
  std::istringstream in{std::string(bytes)};
  return naming_errors(std::string(name), [&] { return read_npy_array(in, std::ssize(bytes), dtype); });
}

void write_npy(std::ostream& out, const HostArray& values) {
  const bool widens = values.dtype() == DType::bf16 || values.dtype() == DType::f8;
  const HostArray widened = widens ? values.cast(DType::f32) : HostArray{};
  const HostArray& array = widens ? widened : values;

  const Bytes element = size_of(array.dtype());
  constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   element == 1 ? '|' : host_order, is_integer(array.dtype()) ? 'i' : 'f', element,
                                   fmt::join(array.shape(), ", "), array.shape().rank() == 1 ? "," : "");
  // After the magic, the version and the length, spaces and a newline bring the data to a multiple of 64 bytes.
  constexpr Bytes preamble = 10;
  const Bytes length = round_up(preamble + std::ssize(header) + 1, 64) - preamble;
  header.resize(static_cast<std::size_t>(length - 1), ' ');
  out << detail::npy_magic << '\1' << '\0' << static_cast<char>(length % 256) << static_cast<char>(length / 256)
      << header << '\n';
  out.write(static_cast<const char*>(static_cast<const void*>(array.bytes().data())), std::ssize(array.bytes()));
}

}  // namespace kernbench
