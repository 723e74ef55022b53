#include "driver.hpp"

#include <fmt/format.h>

namespace kernbench::python {
namespace {

constinit thread_local Driver* running_driver = nullptr;

/// The GIL guards it.
Serial next_serial() {
  static Serial last = 0;
  return ++last;
}

Task<> in_span(TLContext& tl, const char* name, const Deferred::Start& start, py::object& result, SourceLine line) {
  const auto span = tl.span(name, line);
  co_await start(tl, result);
}

auto same_line_as(SourceLine line) {
  return [line](SourceLine other) { return other.file == line.file && other.line == line.line; };
}

[[noreturn]] void refuse_unentered(SourceLine line) {
  throw Fault(line, "this scope or span was never entered, so it did nothing; write `with tl.scratch_scope():`");
}

/// Whether it has the running kernel's `tl`. The garbage collector may drop any other during a kernel's turn.
bool is_of_running_kernel(const py::object& coroutine) {
  const py::object frame = coroutine.attr("cr_frame");
  if (running_driver == nullptr || frame.is_none()) return false;
  const py::list variables = frame.attr("f_locals").attr("values")();
  return std::any_of(variables.begin(), variables.end(), [](py::handle variable) {
    const auto* tl = instance_of<KernelHandle>(variable);
    return tl != nullptr && tl->driver == running_driver->serial();
  });
}

/// Python only warns of a coroutine that is dropped unawaited. In a kernel that would give a wrong time.
void refuse_dropped_coroutines() {
  constexpr const char* hook = "_warn_unawaited_coroutine";
  const py::module_ warnings = py::module_::import("warnings");
  warnings.attr(hook) = py::cpp_function([warn = py::object(warnings.attr(hook))](const py::object& coroutine) {
    if (!is_of_running_kernel(coroutine)) {
      warn(coroutine);
    } else {
      running_driver->expect_await("the call of " + coroutine.attr("__name__").cast<std::string>(), caller_line());
    }
  });
}

}  // namespace

/// While it lives, this Driver's objects are the ones that can be used.
class Driver::Turn {
 public:
  explicit Turn(Driver* driver) : outer_(std::exchange(running_driver, driver)) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { running_driver = outer_; }

 private:
  Driver* outer_;
};

Task<> drive(TLContext& tl, Serial family, Call call) {
  Driver driver{tl, family};
  driver.begin(call);
  while (driver.awaited_) {
    std::exception_ptr failure;
    py::object result = py::none();
    const Command* const command = instance_of<Command>(driver.awaited_);
    try {
      if (command != nullptr) {
        if (command->family != driver.family_)
          throw Error("this awaits a command of another PE, or of a kernel that has ended");
        co_await command->value.done;
      } else {
        co_await driver.start_awaited(result);
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const Error& error) {
      driver.throw_in(error);
      continue;
    }
    driver.send(command != nullptr ? command->value.result : result);
  }
  if (!driver.unentered_.empty()) refuse_unentered(driver.unentered_.front());
  if (!driver.unawaited_.empty()) throw Fault(driver.unawaited_.begin()->second);
}

Driver::Driver(TLContext& tl, Serial family)
    : tl_(tl), serial_(next_serial()), family_(family != 0 ? family : serial_) {}

Driver::~Driver() {
  if (awaited_) {
    // The launch has failed. The coroutine's `finally` blocks run, with no `tl`, and what they raise adds nothing.
    const Turn nobody{nullptr};
    Py_XDECREF(PyObject_CallMethod(coroutine_.ptr(), "close", nullptr));
    PyErr_Clear();
  }
  while (!held_.empty()) held_.pop_back();
}

Driver* Driver::running_or_null() { return running_driver; }

Driver& Driver::running() {
  if (running_driver == nullptr) throw Error("this is for a kernel, while its launch runs it");
  return *running_driver;
}

Driver* Driver::running_as(Serial driver) {
  return running_driver != nullptr && running_driver->serial_ == driver ? running_driver : nullptr;
}

void Driver::begin(const Call& call) {
  try {
    const Turn turn{this};
    coroutine_ = call(py::cast(KernelHandle{serial_}));
  } catch (const py::error_already_set& raised) {
    fail(raised);
  }
  if (PyCoro_CheckExact(coroutine_.ptr()) == 0) throw Error("a kernel is an `async def` function, and this one is not");
  send(py::none());
}

void Driver::send(py::handle result) {
  const Turn turn{this};
  PyObject* answer = nullptr;
  const PySendResult outcome = PyIter_Send(coroutine_.ptr(), result.ptr(), &answer);
  if (outcome == PYGEN_RETURN) Py_CLEAR(answer);
  take(answer);
}

void Driver::throw_in(const Error& error) {
  const Turn turn{this};
  PyObject* const yielded = PyObject_CallMethod(coroutine_.ptr(), "throw", "O", exception_of(error).ptr());
  if (yielded == nullptr && PyErr_ExceptionMatches(PyExc_StopIteration) != 0) PyErr_Clear();
  take(yielded);
}

void Driver::take(PyObject* yielded) {
  if (yielded == nullptr && PyErr_Occurred() != nullptr) {
    const py::error_already_set raised;
    awaited_ = {};
    fail(raised);
  }
  awaited_ = py::reinterpret_steal<py::object>(yielded);
}

void Driver::fail(const py::error_already_set& raised) const {
  const Fault blamed = fault_of(raised);
  throw PythonFault(raised.value().is(noted_exception_) ? *noted_fault_ : blamed, raised);
}

void Driver::note_fault(py::object exception, const Fault& fault) {
  noted_exception_ = std::move(exception);
  noted_fault_.emplace(fault);
}

Task<> Driver::start_awaited(py::object& result) {
  const Deferred* const task = instance_of<Deferred>(awaited_);
  if (task == nullptr)
    throw Error("a kernel awaits only commands, Tasks and its own coroutines, and nothing of asyncio");
  if (unawaited_.erase(task->serial) == 0) throw Error("a Task is awaited once, by the coroutine that made it");
  return task->start(tl_, result);
}

Serial Driver::expect_await(std::string_view what, SourceLine line) {
  constexpr auto mistake =
      "{} was never awaited, so it did nothing; await it, or run it beside the kernel with tl.spawn";
  return unawaited_.try_emplace(next_serial(), line, fmt::format(mistake, what)).first->first;
}

py::object Driver::defer(Deferred::Start start, SourceLine line) {
  return py::cast(Deferred{std::move(start), expect_await("this call", line)});
}

void Driver::note_scope(SourceLine line) {
  if (std::ranges::any_of(unentered_, same_line_as(line))) refuse_unentered(line);
  unentered_.push_back(line);
}

void Driver::note_entered(SourceLine line) { std::erase_if(unentered_, same_line_as(line)); }

Serial Driver::hold(std::shared_ptr<void> scope) { return held_.emplace_back(next_serial(), std::move(scope)).first; }

void Driver::release(Serial held, bool unwinding) {
  const auto found = std::find_if(held_.rbegin(), held_.rend(), [&](const auto& entry) { return entry.first == held; });
  if (found == held_.rend()) return;
  // A scope's destructor asks whether an exception is in flight, to tell a cause from its symptom.
  struct Unwinding {};
  try {
    const std::shared_ptr<void> scope = std::move(found->second);
    held_.erase(std::next(found).base());
    if (unwinding) throw Unwinding{};
  } catch (const Unwinding&) {
    return;
  }
}

void require_kernel(const Kernel& kernel) {
  if (PyCallable_Check(kernel.object.ptr()) != 0) return;
  throw py::type_error(
      "expected a kernel: give the `async def` function itself, and after it the arguments that follow tl");
}

void refuse_foreign(std::string_view what) {
  throw Fault(caller_line(), fmt::format("{} belongs to a kernel that has ended, or to another PE's; PEs share tiles "
                                         "with tl.send and tl.recv, and launches share tensors",
                                         what));
}

template <>
TLContext& borrow<TLContext>(py::handle given) {
  Driver* const driver = Driver::running_as(require_instance<KernelHandle>(given, "a kernel's tl").driver);
  if (driver == nullptr) {
    throw Fault(caller_line(),
                "this tl belongs to another coroutine, or to one that has ended; each kernel, spawned coroutine and "
                "merge uses the one that it is given");
  }
  return driver->tl();
}

PendingTile pending(const Pending<Tile>& command) {
  return {py::cast(own(Issue{command, to_python(command.operator co_await().result)}))};
}

PendingNone pending(const Pending<>& command) { return {py::cast(own(Issue{command}))}; }

TaskNone later(std::function<Task<>(TLContext&, SourceLine)> start) {
  const SourceLine line = caller_line();
  return {Driver::running().defer(
      [start = std::move(start), line](TLContext& tl, py::object& /*result*/) { return start(tl, line); }, line)};
}

py::object later_in_span(const char* name, Deferred::Start start) {
  const SourceLine line = caller_line();
  return Driver::running().defer(
      [=, start = std::move(start)](TLContext& tl, py::object& result) {
        return in_span(tl, name, start, result, line);
      },
      line);
}

TaskNone stock_kernel(const char* name, std::function<Task<>(TLContext&)> start) {
  return {later_in_span(name, [start = std::move(start)](TLContext& tl, py::object& /*result*/) { return start(tl); })};
}

void bind_awaitables(py::module_& module) {
  refuse_dropped_coroutines();
  const py::object awaiting = own_module("_protocols").attr("awaiting");
  const py::object generic =
      py::module_::import("builtins").attr("classmethod")(py::module_::import("types").attr("GenericAlias"));
  py::class_<Command> command(module, "Pending",
                              "A command that is under way. Await it now, later, more than once or never.");
  py::class_<Deferred> task(module, "Task", "Work that starts when it is awaited, and is awaited once.");
  for (const py::handle type : {py::handle(command), py::handle(task)}) {
    type.attr("__await__") = awaiting;
    type.attr("__class_getitem__") = generic;
  }
}

}  // namespace kernbench::python
