#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "kernbench/base/error.hpp"
#include "kernbench/sim/dropped_task.hpp"
#include "kernbench/sim/frame_pool.hpp"

// Put these round coroutine templates that hold a caller's lambda, or g++ 12 warns the caller about its own frames.
#ifdef __clang__
#define KERNBENCH_BEGIN_GENERIC_COROUTINES
#define KERNBENCH_END_GENERIC_COROUTINES
#else
#define KERNBENCH_BEGIN_GENERIC_COROUTINES \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wsubobject-linkage\"")
#define KERNBENCH_END_GENERIC_COROUTINES _Pragma("GCC diagnostic pop")
#endif

namespace kernbench {

template <class T = void>
class Task;

namespace detail {

struct PooledPromise {
  static void* operator new(std::size_t size) { return allocate_frame(size); }  // NOLINT(misc-new-delete-overloads)
  static void operator delete(void* frame, std::size_t size) noexcept { free_frame(frame, size); }
};

struct TaskPromiseBase : PooledPromise {
  struct ResumeParent : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
      return self.promise().parent;
    }
  };

  static std::suspend_always initial_suspend() noexcept { return {}; }
  static ResumeParent final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { error = std::current_exception(); }

  std::coroutine_handle<> parent = std::noop_coroutine();
  std::exception_ptr error;
  void* owner = nullptr;
  /// The caller's line if the coroutine takes one, and otherwise its own.
  SourceLine line{nullptr, 0};

 protected:
  void note_argument(const SourceLine& caller) { line = caller; }
  template <class Other>
  static void note_argument(const Other& /*argument*/) {}
};

[[gnu::cold, gnu::noinline]] inline void destroy_unfinished(std::coroutine_handle<> task, bool started,
                                                            SourceLine line) noexcept {
  if (!started) report_dropped(line);
  const WatchingDrops cancelling{nullptr};
  task.destroy();
}

/// See Task::set_owner. Null for a coroutine that is not a Task.
template <class Promise>
void* owner_of(std::coroutine_handle<Promise> coroutine) {
  if constexpr (std::is_convertible_v<Promise*, TaskPromiseBase*>) {
    return coroutine.promise().owner;
  } else {
    return nullptr;
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_second_await() {
  throw Error("a Task is awaited once, and not after it was moved from");
}

template <class T>
struct TaskResult {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct TaskResult<void> {
  void return_void() noexcept {}
  void take() {}
};

}  // namespace detail

/// A coroutine that starts when it is awaited, and is awaited once. Its exception reaches whoever awaits it.
/// Destroying a suspended Task cancels whatever it waits for. During a launch, destroying one that was never awaited
/// is an error.
template <class T>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::TaskPromiseBase, detail::TaskResult<T> {  // NOLINT(readability-identifier-naming)
    template <class... Args>
    explicit promise_type(const Args&... args) {
      (note_argument(args), ...);
    }

    Task get_return_object(SourceLine defined = {}) {
      if (line.file == nullptr) line = defined;
      const auto self = std::coroutine_handle<promise_type>::from_promise(*this);
#ifndef __clang__  // clang may keep a frame off the heap, and lacks the fault that this finds.
      detail::check_frame_address(self.address());
#endif
      return Task{self};
    }
  };

  Task(Task&& other) noexcept : self_(std::exchange(other.self_, {})), started_(other.started_) {}
  Task& operator=(Task other) noexcept {
    std::swap(self_, other.self_);
    std::swap(started_, other.started_);
    return *this;
  }
  ~Task() {
    if (!self_) return;
    if (self_.done()) {
      self_.destroy();
    } else {
      detail::destroy_unfinished(self_, started_, self_.promise().line);
    }
  }

  /// Marks on whose behalf this runs. The Tasks that it awaits inherit the mark, and awaiters can read it.
  void set_owner(void* owner) { self_.promise().owner = owner; }

  auto operator co_await() {
    if (!self_ || std::exchange(started_, true)) detail::refuse_second_await();
    return Awaiter{{}, self_};
  }

 private:
  struct Awaiter : std::suspend_always {
    // Symmetric transfer would overflow the stack in a long loop below -O2, where it is not a tail call.
    template <class Promise>
    bool await_suspend(std::coroutine_handle<Promise> parent) {
      if (child.promise().owner == nullptr) child.promise().owner = detail::owner_of(parent);
      child.resume();
      if (child.done()) return false;
      child.promise().parent = parent;
      return true;
    }

    T await_resume() {
      if (child.promise().error) std::rethrow_exception(child.promise().error);
      return child.promise().take();
    }

    std::coroutine_handle<promise_type> child;
  };

  explicit Task(std::coroutine_handle<promise_type> self) : self_(self) {}

  std::coroutine_handle<promise_type> self_;
  bool started_ = false;
};

}  // namespace kernbench
