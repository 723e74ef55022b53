#pragma once

// Runs a Python coroutine inside a Task. Python may keep any object for ever, so none of a kernel's points into the
// simulation: each holds a number, which is checked against the coroutine that is running.

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "errors.hpp"

namespace kernbench::python {

/// Never used twice. 0 is none.
using Serial = std::uint64_t;

/// What belongs to one kernel on one PE, with the coroutines that it spawns and its merges: to one `family`.
template <class T>
struct Owned {
  T value;
  /// 0 if any kernel may use it.
  Serial family = 0;
};

/// Python's `tl`.
struct KernelHandle {
  Serial driver = 0;
};

/// Python's Pending.
struct Issue {
  Pending<> done;
  py::object result = py::none();
};
using Command = Owned<Issue>;

/// Python's Task, which becomes a real one when it is awaited.
struct Deferred {
  using Start = std::function<Task<>(TLContext& tl, py::object& result)>;

  Start start;
  Serial serial = 0;
};

using PendingTile = Hinted<"Pending[Tile]">;
using PendingNone = Hinted<"Pending[None]">;
using TaskNone = Hinted<"Task[None]">;
using Kernel = Hinted<"Callable[..., Coroutine[Any, Any, object]]">;

void require_kernel(const Kernel& kernel);

/// Calls an `async def` function with the `tl` that it is given.
using Call = std::function<py::object(py::handle tl)>;

/// A `family` of 0 starts a new one.
Task<> drive(TLContext& tl, Serial family, Call call);

/// One coroutine's state between its turns.
class Driver {
 public:
  Driver(TLContext& tl, Serial family);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Whose Python code this thread is in. Throws Error outside a kernel.
  static Driver& running();
  static Driver* running_or_null();
  /// That one, if it has this number.
  static Driver* running_as(Serial driver);

  [[nodiscard]] TLContext& tl() const { return tl_; }
  [[nodiscard]] Serial serial() const { return serial_; }
  [[nodiscard]] Serial family() const { return family_; }

  /// A scope does nothing until `with` enters it. The first throws Fault for a line that makes a second one before
  /// that.
  void note_scope(SourceLine line);
  void note_entered(SourceLine line);
  /// Keeps a scope open until it is released, or the coroutine ends.
  Serial hold(std::shared_ptr<void> scope);
  /// `unwinding` is whether an exception ends it.
  void release(Serial held, bool unwinding);

  /// For the coroutine to await, once. It is an error if it never does.
  py::object defer(Deferred::Start start, SourceLine line);

  /// `what` must be awaited before the coroutine ends. It gives the number by which that is noted.
  Serial expect_await(std::string_view what, SourceLine line);

  /// So that a mistake is reported as in C++, if its `exception` leaves the coroutine.
  void note_fault(py::object exception, const Fault& fault);

 private:
  friend Task<> drive(TLContext& tl, Serial family, Call call);
  class Turn;

  // Each runs the coroutine until it awaits something, or ends.
  void begin(const Call& call);
  void send(py::handle result);
  void throw_in(const Error& error);

  void take(PyObject* yielded);
  [[noreturn]] void fail(const py::error_already_set& raised) const;
  [[nodiscard]] Task<> start_awaited(py::object& result);

  TLContext& tl_;
  Serial serial_;
  Serial family_;
  py::object coroutine_;
  /// Null once it has ended.
  py::object awaited_;
  std::vector<std::pair<Serial, std::shared_ptr<void>>> held_;
  /// The mistake that each will be, unless it is awaited.
  std::map<Serial, Fault> unawaited_;
  std::vector<SourceLine> unentered_;
  py::object noted_exception_;
  std::optional<Fault> noted_fault_;
};

template <class T>
Owned<T> own(T value) {
  return {std::move(value), Driver::running().family()};
}

[[noreturn]] void refuse_foreign(std::string_view what);

/// Throws Error unless the running kernel may use it. `what` is "this tile".
template <class T>
const T& usable(const Owned<T>& owned, std::string_view what) {
  const Driver* driver = Driver::running_or_null();
  if (owned.family != 0 && (driver == nullptr || driver->family() != owned.family)) refuse_foreign(what);
  return owned.value;
}

PendingTile pending(const Pending<Tile>& command);
PendingNone pending(const Pending<>& command);

/// `start(tl, line)` is called when the Task is awaited, and lives until that has ended.
TaskNone later(std::function<Task<>(TLContext&, SourceLine)> start);
/// The same inside a span, which gives the Python line to errors and deadlocks that would have none.
py::object later_in_span(const char* name, Deferred::Start start);
TaskNone stock_kernel(const char* name, std::function<Task<>(TLContext&)> start);

void bind_awaitables(py::module_& module);

}  // namespace kernbench::python
