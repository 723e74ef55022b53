#pragma once

#include <coroutine>
#include <type_traits>

#include "kernbench/ops/op.hpp"
#include "kernbench/sim/event.hpp"
#include "kernbench/sim/task.hpp"
#include "kernbench/tl/tile.hpp"

namespace kernbench {
namespace detail {

class PeState;
struct Issued;
class Actor;

/// A command's slot, and the id that tells it from the slot's later commands.
struct CommandRef {
  PeState* pe = nullptr;
  Issued* slot = nullptr;
  CommandId id = 0;
};

class CommandAwaiter : public Event {
 public:
  explicit CommandAwaiter(const CommandRef& command) : command_(command) {}

  [[nodiscard]] bool await_ready() const { return command_.id == 0; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> waiter) {
    coroutine = waiter;
    actor_ = static_cast<Actor*>(owner_of(waiter));
    return must_wait();
  }
  void await_resume() const;

  /// Null unless a kernel is waiting.
  [[nodiscard]] Actor* actor() const { return actor_; }

 private:
  bool must_wait();

  CommandRef command_;
  Actor* actor_ = nullptr;
};

}  // namespace detail

/// A command that is already under way. Await it now, later, more than once or never; a kernel ends only when all
/// that it issued has completed. `T` is Tile or void.
template <class T = void>
class [[nodiscard]] Pending {
  struct Nothing {};
  using Result = std::conditional_t<std::is_void_v<T>, Nothing, Tile>;

 public:
  Pending() = default;
  explicit Pending(const detail::CommandRef& command, const Result& result = {}) : command_(command), result_(result) {}
  /// Any command can be kept as a `Pending<>`.
  template <class U>
  requires(std::is_void_v<T>) Pending(const Pending<U>& other) : command_(other.command_) {}

  /// False if default-constructed. Awaiting such a `Pending<>` returns at once, which suits the first turn of a
  /// pipelined loop; a `Pending<Tile>` gives a tile that no command accepts.
  explicit operator bool() const { return command_.id != 0; }

  auto operator co_await() const { return Awaiter{command_, result_}; }

 private:
  template <class U>
  friend class Pending;
  friend detail::Actor;

  struct Awaiter : detail::CommandAwaiter {
    Awaiter(const detail::CommandRef& command, const Result& value) : CommandAwaiter(command), result(value) {}

    T await_resume() {
      CommandAwaiter::await_resume();
      if constexpr (!std::is_void_v<T>) return result;
    }

    Result result;
  };

  detail::CommandRef command_;
  Result result_;
};

}  // namespace kernbench
