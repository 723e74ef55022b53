#include "vigil.hpp"

namespace kernbench::python {

bool Vigil::wants_stop() {
  if (stopped_ || std::this_thread::get_id() != owner_ || Clock::now() - looked_ < between_looks) return stopped_;
  looked_ = Clock::now();
  const py::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (on_look_) on_look_();
  } catch (const py::error_already_set& raised) {
    stop(raised);
  }
  return stopped_;
}

void Vigil::stop(const py::error_already_set& raised) {
  if (stopped_) return;
  raised_ = raised.value();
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
  try {
    work();
  } catch (const std::exception&) {
    vigil.raise_if_stopped();
    throw;
  }
  vigil.raise_if_stopped();
}

}  // namespace kernbench::python
