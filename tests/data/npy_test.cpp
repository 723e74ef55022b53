#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "kernbench/data/npy.hpp"
#include "support/check.hpp"
#include "support/files.hpp"

namespace kernbench::test {
namespace {

std::string npy_with_header(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size() + 1);
  return std::string("\x93NUMPY") + version + '\0' + length + header + '\n' + data;
}

std::string npy_of(std::string_view descr, std::string_view shape, const std::string& data, bool fortran = false,
                   char version = 1) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  ", descr, fortran ? "True" : "False", shape);
  return npy_with_header(header, data, version);
}

template <class T>
std::string stored(const std::vector<T>& values, std::endian order = std::endian::little) {
  std::string bytes;
  for (const T value : values) {
    auto element = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (order != std::endian::native) std::reverse(element.begin(), element.end());
    bytes.append(element.begin(), element.end());
  }
  return bytes;
}

std::string refusal(const std::string& bytes, std::optional<DType> dtype = {}) {
  return error_of<InputError>([&] { parse_npy(bytes, "q.npy", dtype); });
}

template <class T>
void check_element_type(const std::string& code, const std::vector<T>& elements, const std::vector<double>& values,
                        DType dtype) {
  INFO(code);
  for (const char version : {'\1', '\2', '\3'}) {
    const HostArray expected = HostArray::of(values, 2, dtype);
    CHECK(parse_npy(npy_of("<" + code, "(2,)", stored(elements), false, version), "") == expected);
    CHECK(parse_npy(npy_of(">" + code, "(2,)", stored(elements, std::endian::big), false, version), "") == expected);
  }
}

TEST_CASE("npy files of every version, byte order and numeric type are read") {
  check_element_type<std::uint16_t>("f2", {0x3E00, 0xC000}, {1.5, -2}, DType::f16);
  check_element_type<float>("f4", {1.5, -HUGE_VALF}, {1.5, -HUGE_VAL}, DType::f32);
  check_element_type<double>("f8", {0.1, -2}, {0.1, -2}, DType::f32);
  check_element_type<std::int8_t>("i1", {-128, 7}, {-128, 7}, DType::i8);
  check_element_type<std::int16_t>("i2", {-300, 7}, {-300, 7}, DType::i32);
  check_element_type<std::int32_t>("i4", {2147483647, -7}, {2147483647, -7}, DType::i32);
  check_element_type<std::int64_t>("i8", {-2147483647, 7}, {-2147483647, 7}, DType::i32);
  check_element_type<std::uint8_t>("u1", {255, 7}, {255, 7}, DType::i32);
  check_element_type<std::uint16_t>("u2", {65535, 7}, {65535, 7}, DType::i32);
  check_element_type<std::uint32_t>("u4", {70000, 7}, {70000, 7}, DType::i32);
  check_element_type<std::uint64_t>("u8", {70000, 7}, {70000, 7}, DType::i32);
  check_element_type<std::uint8_t>("b1", {1, 0}, {1, 0}, DType::i8);
}

TEST_CASE("a Fortran-order npy file gives the array that its C-order twin does") {
  std::vector<float> counting(120);
  std::iota(counting.begin(), counting.end(), 0.0F);
  for (const Shape& shape : {Shape{120}, Shape{8, 15}, Shape{4, 5, 6}, Shape{2, 3, 4, 5}}) {
    std::vector<float> columns;
    for (Index i = 0; i < 120; ++i) {
      Index rest = i;
      Index position = 0;
      for (const Index size : shape) {
        position = position * size + rest % size;
        rest /= size;
      }
      columns.push_back(static_cast<float>(position));
    }
    const std::string sizes = to_string(shape);
    const std::string file = npy_of("<f4", "(" + sizes.substr(1, sizes.size() - 2) + ",)", stored(columns), true);
    CHECK(parse_npy(file, "") == HostArray::of(counting, shape, DType::f32));
  }
}

TEST_CASE("npy headers may be spelled as other writers spell them") {
  const std::string data = stored<float>({1, 2});
  const HostArray expected = HostArray::of(std::vector<float>{1, 2}, {1, 2}, DType::f32);
  CHECK(parse_npy(npy_with_header(R"({"shape":(1,2),"fortran_order":False,"descr":"<f4"})", data), "") == expected);
  CHECK(parse_npy(npy_of("<f4", "(1L, 2L)", data), "") == expected);
  CHECK(parse_npy(npy_of("<f4", "()", stored<float>({1})), "").shape() == Shape{});
  CHECK(parse_npy(npy_of("<f8", "(0, 3)", "", true), "").shape() == Shape{0, 3});
}

TEST_CASE("an npy value that the wanted type cannot hold is refused, and others are rounded") {
  CHECK(parse_npy(npy_of("<f8", "(1,)", stored<double>({0.1})), "", DType::bf16).to<double>() ==
        std::vector{0.10009765625});
  CHECK(refusal(npy_of("<f4", "(1,)", stored<float>({7e4})), DType::f16) ==
        "q.npy: it holds the value 70000, which does not fit f16");
  CHECK(refusal(npy_of("<f4", "(1,)", stored<float>({500})), DType::f8) == Has{"500, which does not fit f8"});
  CHECK(refusal(npy_of("<f4", "(1,)", stored<float>({1.5})), DType::i8) == Has{"1.5, which does not fit i8"});
  CHECK(refusal(npy_of("<f8", "(1,)", stored<double>({1e300}))) == Has{"1e+300, which does not fit f32"});
  CHECK(refusal(npy_of("<i8", "(1,)", stored<std::int64_t>({3'000'000'000}))) == Has{"does not fit i32"});
}

TEST_CASE("an npy file that is cut short anywhere, or whose header lies, is refused") {
  const std::string file = npy_of("<f4", "(2, 3)", std::string(24, 'x'));
  for (std::size_t size = 1; size < file.size(); ++size) CHECK(refusal(file.substr(0, size)) == Has{"truncated"});
  CHECK(refusal(file.substr(0, file.size() - 1)) ==
        "q.npy: it is truncated: shape [2, 3] needs 24 bytes of data, and it has 23");
  CHECK(refusal(file + file) == Has{"holds more than one array's data"});
  CHECK(refusal(npy_of("<f4", "(1000000, 1000000)", "")) == Has{"needs 4000000000000 bytes of data, and it has 0"});
  CHECK(refusal(npy_of("<f4", "(4294967296, 4294967296)", "")) == Has{"past the limit of 2^48 elements"});
  CHECK(refusal(npy_of("<f4", "(-1,)", "")) == Has{"negative size"});
  CHECK(refusal(npy_of("<f4", "(1, 1, 1, 1, 1)", "1234")) == "q.npy: a shape has at most 4 axes, got 5");
  CHECK(refusal(std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12)) == Has{"past the limit of 64 KiB"});
}

TEST_CASE("what is not an npy array of numbers is refused by name") {
  CHECK(refusal("") == "q.npy: it is empty");
  CHECK(refusal("1.0,2.0\n") == "q.npy: it is not a .npy file; save the array with numpy.save");
  CHECK(refusal("PK\3\4....") == Has{"zip archive"});
  CHECK(refusal(npy_of("<f4", "()", "1234", false, 4)) == Has{"version 4.0; known versions: 1.0, 2.0, 3.0"});
  CHECK(refusal(npy_of("|O", "(2,)", "pickle")) == Has{"q.npy: it holds an object array (descr '|O')"});
  CHECK(refusal(npy_of("<c8", "(2,)", "")) == Has{"complex numbers"});
  CHECK(refusal(npy_of("<U3", "(2,)", "")) == Has{"it holds text"});
  CHECK(refusal(npy_of("<V2", "(2,)", "")) == Has{"bfloat16"});
  CHECK(refusal(npy_of("<f16", "(2,)", "")) == Has{"unsupported type (descr '<f16')"});
  CHECK(refusal(npy_with_header("{'descr': [('a', '<f4')]}", "")) == Has{"structured array"});
  CHECK(refusal(npy_with_header("{'descr': '<f4', 'shape': ()}", "")) ==
        Has{"its header: missing key 'fortran_order'"});
  CHECK(refusal(npy_with_header("{'shape': (), 'shape': ()}", "")) == Has{"its header: repeated key 'shape'"});
  CHECK(refusal(npy_with_header("{'size': 3}", "")) == Has{"unknown key 'size'"});
  CHECK(refusal(npy_with_header("{'shape': (1.5,)}", "")) ==
        "q.npy: its header.shape[0]: expected a whole number, got '1.5'");
  CHECK(refusal(npy_with_header("{'shape': (1,}", "")) == Has{"q.npy: its header: invalid"});
}

TEST_CASE("npy is written as NumPy writes it, with bf16 and f8 as f32") {
  std::ostringstream vector;
  write_npy(vector, HostArray::of(std::vector<float>{1, -2}, 2, DType::i8));
  CHECK(vector.str() ==
        npy_with_header("{'descr': '|i1', 'fortran_order': False, 'shape': (2,), }" + std::string(60, ' '), "\1\xFE"));
  for (const DType dtype : all_dtypes) {
    const HostArray values = HostArray::random({3, 7001}, dtype, 1);
    std::ostringstream out;
    write_npy(out, values);
    CHECK(parse_npy(out.str(), "") == (dtype == DType::bf16 || dtype == DType::f8 ? values.cast(DType::f32) : values));
    CHECK(parse_npy(out.str(), "", dtype) == values);
  }
}

TEST_CASE("an npy file's shape and type are known without its data, and a bad path is named") {
  const Folder folder;
  const std::filesystem::path path = folder / "x.npy";
  std::ofstream(path, std::ios::binary) << npy_of(">f8", "(2, 1)", stored<double>({1, 2}, std::endian::big));
  CHECK(read_npy_info(path).shape == Shape{2, 1});
  CHECK(read_npy_info(path).dtype == DType::f32);
  CHECK(read_npy(path).to<float>() == std::vector<float>{1, 2});
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  CHECK(error_of([&] { read_npy_info(path); }) == Has{path.string() + ": it is truncated"});
  std::filesystem::remove(path);
  CHECK(error_of([&] { read_npy(path); }) == path.string() + ": cannot read it: No such file or directory");
  CHECK(error_of([&] { read_npy(path.parent_path()); }) == Has{"Is a directory"});
  CHECK(error_of([] { read_npy("/dev/null"); }) == Has{"not a regular file"});
}

}  // namespace
}  // namespace kernbench::test
