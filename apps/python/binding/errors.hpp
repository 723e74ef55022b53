#pragma once

// Exceptions on their way between the languages, and the Python lines that they blame.

#include "convert.hpp"
#include "kernbench/ops/fault.hpp"

namespace kernbench::python {

/// A Python exception while it passes through C++.
class PythonFault : public Fault {
 public:
  PythonFault(const Fault& fault, py::error_already_set raised) : Fault(fault), raised_(std::move(raised)) {}

  [[nodiscard]] const py::object& exception() const { return raised_.value(); }

 private:
  py::error_already_set raised_;
};

/// Blames the line of a kernel, or else of the outermost function, that `raised` came from. For an exception that is
/// meant to end the program, such as KeyboardInterrupt, it stops the work and throws Interrupted.
Fault fault_of(const py::error_already_set& raised);

/// `error` as a Python exception, with any Python exception that it nests as its cause.
py::object exception_of(const Error& error);

/// The Python line that is running.
SourceLine caller_line();

/// A copy that lasts as long as the process. Equal texts share it.
const char* interned(std::string_view text);

void translate_errors();

}  // namespace kernbench::python
