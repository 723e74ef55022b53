#pragma once

#include <cstddef>

/// Recycles coroutine frames within a thread. It is drained at thread exit, and bypassed under AddressSanitizer.
namespace kernbench::detail {

void* allocate_frame(std::size_t size);
void free_frame(void* frame, std::size_t size) noexcept;

/// Throws Error unless `frame` is what `allocate_frame` last returned. g++ 12 misplaces the frame of a coroutine that
/// has `co_await` in a condition and no local variable, and then silently skips its body.
void check_frame_address(const void* frame);

}  // namespace kernbench::detail
