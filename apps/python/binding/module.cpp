#include "module.hpp"

#include "driver.hpp"
#include "kernbench/study/version.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

/// `kernbench.NAME`, which can be imported once the package has been.
py::module_ add_part(py::module_& core, const std::string& name, const char* doc) {
  auto part = py::reinterpret_borrow<py::module_>(PyImport_AddModule(("kernbench." + name).c_str()));
  part.doc() = doc;
  core.attr(name.c_str()) = part;
  return part;
}

/// pybind11 lets a subclass use an object that was never constructed, and aborts on pickle's oldest protocols.
void seal_classes(const py::handle module) {
  for (const auto& [name, member] : py::dict(module.attr("__dict__"))) {
    if (py::isinstance<py::module_>(member)) seal_classes(member);
    if (!py::isinstance<py::type>(member)) continue;
    if (py::len(member.attr("__subclasses__")()) == 0)
      reinterpret_cast<PyTypeObject*>(member.ptr())->tp_flags &= ~Py_TPFLAGS_BASETYPE;
    member.attr("__reduce__") = own_module("_protocols").attr("reduced");
  }
}

void bind_all(py::module_& core) {
  core.doc() = "The compiled part of kernbench. The package gives its names.";
  core.attr("_version") = library_version;
  translate_errors();
  bind_topology(core);
  bind_placements(core);
  bind_awaitables(core);
  bind_views(core);
  bind_language(core);
  bind_control(core);
  bind_result(core);
  bind_context(core);
  bind_benches(core);
  bind_commands(core);
  bind_ccl(add_part(core, "ccl", "Wiring and collectives."));
  bind_reshard(core);
  bind_gemm(add_part(core, "gemm", "Matrix products."));
  bind_rowwise(add_part(core, "rowwise", "Operators on elements and rows, computed in f32."));
  bind_attention(add_part(core, "attention", "Attention over a KV cache."));
  bind_moe(add_part(core, "moe", "The operators of a mixture of experts."));
  bind_step(add_part(core, "llm", "Operators one after another, as a model runs them."));
  seal_classes(core);
  py::module_::import("atexit").attr("register")(py::cpp_function(Vigil::end_all_at_exit));
}

}  // namespace
}  // namespace kernbench::python

PYBIND11_MODULE(_core, core) { kernbench::python::bind_all(core); }
