#pragma once

// The parts of the module, in the order of their making: a signature can name only the classes before it.

#include "convert.hpp"

namespace kernbench::python {

void bind_topology(py::module_& module);
void bind_placements(py::module_& module);
void bind_views(py::module_& module);
void bind_language(py::module_& module);
void bind_control(py::module_& module);
void bind_result(py::module_& module);
void bind_context(py::module_& module);
void bind_benches(py::module_& module);
void bind_commands(py::module_& module);

// Each fills a module of its own.
void bind_ccl(py::module_ module);
void bind_gemm(py::module_ module);
void bind_rowwise(py::module_ module);
void bind_attention(py::module_ module);
void bind_moe(py::module_ module);
void bind_step(py::module_ module);

void bind_reshard(py::module_& module);

}  // namespace kernbench::python
