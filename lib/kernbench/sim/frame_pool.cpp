#include "kernbench/sim/frame_pool.hpp"

#include <array>
#include <new>

#include "kernbench/base/error.hpp"

// Defined only when the program runs under AddressSanitizer, whether or not this library was built for it.
extern "C" [[gnu::weak]] void __asan_init();  // NOLINT(readability-identifier-naming)

namespace kernbench::detail {
namespace {

constexpr std::size_t frame_granule = 64;
constexpr std::size_t frame_classes = 256;

struct FreeFrame {
  FreeFrame* next;
};

// Trivial, so that reaching it costs no initialisation check.
struct FramePool {
  std::array<FreeFrame*, frame_classes> free;
  const void* newest;
  bool open;
};

constinit thread_local FramePool frame_pool{};

class PoolLifetime {
 public:
  PoolLifetime() { frame_pool.open = __asan_init == nullptr; }
  PoolLifetime(const PoolLifetime&) = delete;
  PoolLifetime& operator=(const PoolLifetime&) = delete;
  ~PoolLifetime() {
    frame_pool.open = false;
    for (FreeFrame*& head : frame_pool.free) {
      while (FreeFrame* frame = head) {
        head = frame->next;
        ::operator delete(frame);
      }
    }
  }
};

std::size_t frame_class(std::size_t size) { return (size + frame_granule - 1) / frame_granule; }

}  // namespace

void* allocate_frame(std::size_t size) {
  const std::size_t kind = frame_class(size);
  void* frame = kind < frame_classes ? frame_pool.free[kind] : nullptr;
  if (frame != nullptr) {
    frame_pool.free[kind] = frame_pool.free[kind]->next;
  } else {
    thread_local const PoolLifetime lifetime;
    frame = ::operator new(kind* frame_granule);
  }
  frame_pool.newest = frame;
  return frame;
}

void free_frame(void* frame, std::size_t size) noexcept {
  const std::size_t kind = frame_class(size);
  if (kind >= frame_classes || !frame_pool.open) return ::operator delete(frame);
  frame_pool.free[kind] = new (frame) FreeFrame{frame_pool.free[kind]};
}

void check_frame_address(const void* frame) {
  if (frame == frame_pool.newest) return;
  throw Error(
      "this compiler miscompiles a coroutine that has `co_await` in an if, while or switch condition and no local "
      "variable; assign the awaited value to a variable first");
}

}  // namespace kernbench::detail
