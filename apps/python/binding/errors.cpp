#include "errors.hpp"

#include <set>
#include <unordered_map>

#include "driver.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

py::object nested_exception(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const PythonFault& fault) {
    return fault.exception();
  } catch (const std::exception& inner) {
    return nested_exception(inner);
  }
  return {};
}

std::string bytes_of(py::handle text) { return py::bytes(text.attr("encode")("utf-8", "backslashreplace")); }

}  // namespace

Fault fault_of(const py::error_already_set& raised) {
  if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
  if (!raised.matches(PyExc_Exception)) Vigil::current()->stop(raised.value());
  throw_if_interrupted();
  const py::tuple blamed = own_module("errors").attr("_blame")(raised.value());
  return {{interned(bytes_of(blamed[0])), blamed[1].cast<int>()}, bytes_of(blamed[2])};
}

py::object exception_of(const Error& error) {
  py::object exception;
  if (const auto* passing = dynamic_cast<const PythonFault*>(&error)) {
    exception = passing->exception();
  } else {
    const bool of_kernel =
        dynamic_cast<const KernelError*>(&error) != nullptr || dynamic_cast<const Fault*>(&error) != nullptr;
    const char* type = dynamic_cast<const InputError*>(&error) != nullptr ? "InputError" : "Error";
    const py::object message = py::bytes(error.what()).attr("decode")("utf-8", "replace");
    exception = own_module("errors").attr(of_kernel ? "KernelError" : type)(message);
    if (const py::object cause = nested_exception(error)) exception.attr("__cause__") = cause;
  }
  const auto* fault = dynamic_cast<const Fault*>(&error);
  if (fault != nullptr && Driver::running_or_null() != nullptr) Driver::running().note_fault(exception, *fault);
  return exception;
}

const char* interned(std::string_view text) {
  static auto& texts = *new std::set<std::string, std::less<>>;
  const auto found = texts.find(text);
  return (found != texts.end() ? found : texts.emplace(text).first)->c_str();
}

SourceLine caller_line() {
  PyFrameObject* const frame = PyEval_GetFrame();
  if (frame == nullptr) return {"<python>", 0};
  // Python finds a line by reading its function's table from the start, so each instruction's is remembered.
  struct Function {
    py::object code;
    const char* file;
    std::vector<int> lines{};
  };
  static auto& functions = *new std::unordered_map<PyObject*, Function>;
  const auto code = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  auto known = functions.find(code.ptr());
  if (known == functions.end())
    known = functions.emplace(code.ptr(), Function{code, interned(bytes_of(code.attr("co_filename")))}).first;
  Function& function = known->second;
  const auto instruction = static_cast<std::size_t>(std::max(PyFrame_GetLasti(frame), 0));
  if (instruction >= function.lines.size()) function.lines.resize(instruction + 1);
  int& line = function.lines[instruction];
  if (line == 0) line = PyFrame_GetLineNumber(frame);
  return {function.file, line};
}

void translate_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const py::object exception = exception_of(error);
      PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
    }
  });
}

}  // namespace kernbench::python
