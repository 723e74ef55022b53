#include "vigil.hpp"

#include <set>

namespace kernbench::python {
namespace {

// The GIL guards both.
auto& live_vigils = *new std::set<Vigil*>;
std::optional<std::thread::id> exiting_thread;

/// While it lives, a kernel's async generators end when they are dropped, and are not left to a notebook's event loop.
class WithoutEventLoop {
 public:
  WithoutEventLoop() { set_hooks_(py::none(), py::none()); }
  WithoutEventLoop(const WithoutEventLoop&) = delete;
  WithoutEventLoop& operator=(const WithoutEventLoop&) = delete;
  ~WithoutEventLoop() { set_hooks_(*hooks_); }

 private:
  py::object set_hooks_ = py::module_::import("sys").attr("set_asyncgen_hooks");
  py::tuple hooks_ = py::module_::import("sys").attr("get_asyncgen_hooks")();
};

}  // namespace

Vigil::Vigil(std::function<void()> on_look) : on_look_(std::move(on_look)) {
  live_vigils.insert(this);
  if (exiting_thread.value_or(owner_) != owner_) stop(py::handle(PyExc_SystemExit)());
}

Vigil::~Vigil() { live_vigils.erase(this); }

void Vigil::end_all_at_exit() {
  exiting_thread = std::this_thread::get_id();
  for (Vigil* vigil : live_vigils) vigil->stop(py::handle(PyExc_SystemExit)());
  // A kernel that blocks in Python never looks.
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds{10};
  while (!live_vigils.empty() && Clock::now() < deadline) {
    const py::gil_scoped_release released;
    std::this_thread::sleep_for(between_looks);
  }
}

bool Vigil::wants_stop() {
  if (stopped_ || std::this_thread::get_id() != owner_ || Clock::now() - looked_ < between_looks) return stopped_;
  looked_ = Clock::now();
  const py::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (on_look_) on_look_();
  } catch (const py::error_already_set& raised) {
    stop(raised.value());
  }
  return stopped_;
}

void Vigil::stop(const py::object& exception) {
  if (stopped_) return;
  raised_ = exception;
  stopped_ = true;
}

void Vigil::raise_if_stopped() const {
  if (!stopped_) return;
  PyErr_SetObject(py::type::handle_of(raised_).ptr(), raised_.ptr());
  throw py::error_already_set();
}

void watch(const std::function<void()>& work) {
  std::optional<Vigil> own;
  const Vigil& vigil = Vigil::current() != nullptr ? *Vigil::current() : own.emplace();
  const WithoutEventLoop plain;
  try {
    work();
  } catch (const std::exception&) {
    vigil.raise_if_stopped();
    throw;
  }
  vigil.raise_if_stopped();
}

}  // namespace kernbench::python
