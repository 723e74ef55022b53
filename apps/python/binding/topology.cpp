#include <fmt/format.h>

#include "kernbench/config/document_file.hpp"
#include "kernbench/config/topology_file.hpp"
#include "module.hpp"

namespace kernbench::python {

Topology topology_with(py::handle given, py::handle overrides) {
  const py::module_ spelling = own_module("_spelling");
  const auto sets = spelling.attr("overrides")(overrides).cast<std::vector<std::string>>();
  if (const auto* known = instance_of<Boxed<Topology>>(given))
    return sets.empty() ? known->value : read_topology(to_document(known->value), sets);
  if (!py::hasattr(given, "keys"))
    return load_topology(py::module_::import("os").attr("fsencode")(given).cast<std::string>(), sets);
  return read_topology(parse_document(spelling.attr("as_json")(given).cast<std::string>(), "topology.json"), sets);
}

template <>
Topology from_python<Topology>(py::handle given) {
  return topology_with(given, py::none());
}

template <>
py::object to_python(const Topology& topology) {
  return py::cast(Boxed<Topology>{topology});
}

void bind_topology(py::module_& module) {
  using Machine = Boxed<Topology>;
  py::class_<Machine>(module, "Topology", "A machine. `topology['cube.hbm.bandwidth_gb_s']` reads a key.")
      .def(
          "to_dict", [](const Machine& self) { return Hinted<"dict[str, Any]">{json_object(to_document(self.value))}; },
          "Every key, as a topology file has them.")
      .def(
          "__getitem__",
          [](const Machine& self, const std::string& path) {
            py::object node = json_object(to_document(self.value));
            for (const py::handle key : py::str(path).attr("split")(".")) node = node[key];
            return Hinted<"Any">{node};
          },
          "path"_a)
      .def_property_readonly(
          "pe_count", [](const Machine& self) { return self.value.pe_count(); }, "In the whole machine.")
      .def_property_readonly(
          "pes_per_cube", [](const Machine& self) { return self.value.pes_per_cube(); }, "PEs in each cube.")
      .def_property_readonly(
          "cubes_per_sip", [](const Machine& self) { return self.value.cubes_per_sip(); }, "Cubes in each SIP.")
      .def_property_readonly(
          "scratch_bytes", [](const Machine& self) { return self.value.scratch_bytes(); }, "Of each PE.")
      .def(
          "pe_name",
          [](const Machine& self, PeId pe) {
            self.value.require_pe(pe);
            return self.value.pe_name(pe);
          },
          "pe"_a, "Such as 'sip0.cube3.pe5'.")
      .def(
          "pe_named", [](const Machine& self, const std::string& name) { return self.value.pe_named(name); }, "name"_a,
          "The PE of that name.")
      .def(
          "address",
          [](const Machine& self, PeId pe, Bytes offset) {
            self.value.require_pe(pe);
            return PhysAddr{self.value.locate(pe), offset};
          },
          "pe"_a, "offset"_a = 0, "A byte of that PE's HBM slice, for `tl.ref`.")
      .def("__repr__", [](const Machine& self) { return fmt::format("<Topology of {} PEs>", self.value.pe_count()); });

  module.def(
      "load_topology",
      [](const Hinted<"TopologyLike">& topology, const Hinted<"Mapping[str, Any] | None">& set) {
        return topology_with(topology.object, set.object);
      },
      "topology"_a = "default", "set"_a = py::none(),
      "A preset, a file or a map of keys, with the overrides `set`, such as `{'system.sips': 2}`.");
  module.def("topology_presets", topology_presets, "The names that `load_topology` knows.");
}

}  // namespace kernbench::python
