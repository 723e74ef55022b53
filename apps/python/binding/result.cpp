#include <fmt/format.h>

#include "kernbench/study/row.hpp"
#include "module.hpp"

namespace kernbench::python {
namespace {

using Fields = Hinted<"dict[str, Any]">;

/// The one mapping from a Result to names and units is that of result files.
Fields fields_of(const Result& result, const std::optional<Topology>& machine) {
  Row row;
  row.result = result;
  row.machine = machine;
  const py::object fields = json_object(to_document(row));
  for (const char* of_a_study : {"panel", "name", "params", "ok"}) fields.attr("pop")(of_a_study);
  return {fields};
}

Hinted<"Any"> field_of(const Result& result, const std::string& name) {
  const py::object fields = fields_of(result, {}).object;
  if (fields.contains(name)) return {fields[name.c_str()]};
  throw py::key_error(unknown_name("field", name, py::list(fields).cast<std::vector<std::string>>()) +
                      "; `to_dict(topology)` also has the energy");
}

}  // namespace

void bind_result(py::module_& module) {
  py::class_<Result>(module, "Result",
                     "What happened during a launch. `a + b` is one after the other, and `result['flops']` is a field "
                     "of `to_dict()`.")
      .def(py::init<>())
      .def_property_readonly("latency_ns", &Result::latency_ns, "From the launch to the end of the last operation.")
      .def_readonly("pes", &Result::pes, "Those that issued a command.")
      .def_property_readonly(
          "explanation",
          [](const Result& self) {
            return self.explanation ? std::optional{self.explanation->sentence} : std::nullopt;
          },
          "With `explain`, a sentence that names the bottleneck. The field 'critical_path_lines' has the lines.")
      .def("count", &Result::count, "op_name"_a, "The number of records such as 'ipcq_copy'.")
      .def(
          "to_dict", fields_of, "topology"_a = py::none(),
          "Its fields, as a result file's rows have them. With the machine that it ran on, also energy, area and cost.")
      .def(
          "keys", [](const Result& self) { return Hinted<"list[str]">{py::list(fields_of(self, {}).object)}; },
          "The names of its fields.")
      .def("__iter__", [](const Result& self) { return Hinted<"Iterator[str]">{py::iter(fields_of(self, {}).object)}; })
      .def("__getitem__", field_of, "field"_a)
      .def(
          "__contains__",
          [](const Result& self, const py::object& field) { return fields_of(self, {}).object.contains(field); },
          "field"_a)
      .def(
          "energy_pj",
          [](const Result& self, const Topology& machine) {
            return Hinted<"dict[str, float]">{fields_of(self, machine).object["energy_pj"]};
          },
          "topology"_a, "By part, on the machine that it ran on: `ctx.topology`.")
      .def(
          "__add__", [](const Result& self, const Result& later) { return self + later; }, "later"_a)
      .def(
          "__radd__",
          [](const Result& self, Index nothing) {
            if (nothing != 0) throw py::type_error("a Result adds only to another, or to the 0 that `sum` starts from");
            return self;
          },
          "nothing"_a)
      .def("__repr__", [](const Result& self) {
        return fmt::format("<Result: {} on {} PEs>", format_ns(self.latency), self.active_pes);
      });
}

}  // namespace kernbench::python
