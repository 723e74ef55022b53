// Internal: not installed.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "kernbench/base/units.hpp"

namespace kernbench::detail {

/// Uninitialised bytes that begin on a cache line, where vector loads are fastest.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Bytes size)
      : data_(static_cast<std::byte*>(::operator new(static_cast<std::size_t>(size), alignment))), size_(size) {}

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] Bytes size() const { return data_ ? size_ : 0; }

  /// Room for `count` elements. What the buffer held may be lost.
  template <class T>
  T* room_for(Index count) {
    const Bytes bytes = count * Bytes{sizeof(T)};
    if (bytes > size()) *this = Buffer(bytes);
    return static_cast<T*>(static_cast<void*>(data()));
  }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, alignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  Bytes size_ = 0;
};

}  // namespace kernbench::detail
