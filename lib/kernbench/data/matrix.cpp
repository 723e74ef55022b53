#include "kernbench/data/matrix.hpp"

#include <cstring>

namespace kernbench::detail {
namespace {

template <Bytes Size>
void copy_strided(const Matrix& from, const Matrix& to) {
  for (Index row = 0; row < to.rows; ++row) {
    const std::byte* const source = from.data + row * from.row_stride * Size;
    std::byte* const target = to.data + row * to.row_stride * Size;
    if (from.col_stride == 1 && to.col_stride == 1) {
      std::memcpy(target, source, static_cast<std::size_t>(to.cols * Size));
      continue;
    }
    for (Index col = 0; col < to.cols; ++col) {
      std::memcpy(target + col * to.col_stride * Size, source + col * from.col_stride * Size, Size);
    }
  }
}

}  // namespace

void copy_elements(const Matrix& from, const Matrix& to) {
  if (to.size() == 0) return;
  const Bytes element = size_of(to.dtype);
  if (from.is_dense() && to.is_dense()) {
    std::memcpy(to.data, from.data, static_cast<std::size_t>(to.size() * element));
  } else if (element == 4) {
    copy_strided<4>(from, to);
  } else if (element == 2) {
    copy_strided<2>(from, to);
  } else {
    copy_strided<1>(from, to);
  }
}

}  // namespace kernbench::detail
