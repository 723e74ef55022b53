#include <fmt/format.h>

#include "module.hpp"

namespace kernbench::python {
namespace {

Split split_named(const std::string& word) {
  return enum_named<Split>("split", word, {"replicate", "row_wise", "column_wise", "partial"});
}

void bind_shardings(py::module_& module) {
  py::class_<Part>(module, "Part", "The elements of a tensor that one PE holds. A vector's elements are its rows.")
      .def(py::init<PeId, Positions, Positions, Index>(), "pe"_a, "rows"_a, "cols"_a = Positions{Range{0, 1}},
           "term"_a = 0)
      .def_readonly("pe", &Part::pe, "Who holds them.")
      .def_readonly("rows", &Part::rows, "In rising order.")
      .def_readonly("cols", &Part::cols, "In rising order.")
      .def_readonly("term", &Part::term, "Of a tensor of partial sums.");

  py::class_<Sharding>(module, "Sharding", "Which PE holds what, of a tensor of one shape.")
      .def_property_readonly("shape", &Sharding::shape, "Of the whole tensor.")
      .def_property_readonly(
          "parts", [](const Sharding& self) { return self.parts(); }, "One for each PE.")
      .def_property_readonly("pes", &Sharding::pes, "In the order of the parts.")
      .def_property_readonly("terms", &Sharding::terms, "More than one for partial sums.")
      .def("summed", &Sharding::summed, "The same elements on each PE, with no terms.")
      .def("transposed", &Sharding::transposed, "Of the transposed matrix.")
      .def(
          "__eq__",
          [](const Sharding& self, const py::object& other) {
            return instance_of<Sharding>(other) != nullptr && self == *instance_of<Sharding>(other);
          },
          "other"_a)
      .def("__hash__", [](const Sharding& self) { return self.pes().size(); })
      .def("__repr__", [](const Sharding& self) {
        return fmt::format("<Sharding of {} on {} PEs>", to_string(self.shape()), self.pes().size());
      });
  module.def("product_layout", product_layout, "a"_a, "b"_a,
             "Where `a x b` lies if each PE multiplies what it holds: partial sums if PEs split the inner axis.");
}

void bind_layouts(py::module_& module) {
  py::class_<Cut>(module, "Cut", "One axis of a Layout, `parts` long. `unit` rows or columns stay together.")
      .def_static("rows", Cut::rows, "parts"_a, "unit"_a = 1, "Blocks of rows.")
      .def_static("cols", Cut::cols, "parts"_a, "unit"_a = 1, "Blocks of columns.")
      .def_static("deal_rows", Cut::deal_rows, "parts"_a, "unit"_a = 1, "Rows go round like cards.")
      .def_static("deal_cols", Cut::deal_cols, "parts"_a, "unit"_a = 1, "Columns go round like cards.")
      .def_static("replicas", Cut::replicas, "parts"_a, "Copies.")
      .def_static("partial", Cut::partial, "parts"_a, "Terms of a sum.");

  py::class_<Layout>(module, "Layout", "A rule for any tensor: the PEs fill a grid with an axis for each Cut.")
      .def(py::init<std::vector<PeId>, std::vector<Cut>>(), "pes"_a, "cuts"_a)
      .def_static("rows", Layout::rows, "pes"_a, "unit"_a = 1, "A block of rows on each.")
      .def_static("cols", Layout::cols, "pes"_a, "unit"_a = 1, "A block of columns on each.")
      .def_static("replicated", Layout::replicated, "pes"_a, "A copy on each.")
      .def_static("partial", Layout::partial, "pes"_a, "A term of a sum on each.")
      .def("packed", &Layout::packed, "widths"_a, "For matrices side by side, each of which is divided by itself.")
      .def("of", &Layout::of, "shape"_a, "What each PE holds of a tensor of that shape.");

  py::class_<DPPolicy>(module, "DPPolicy",
                       "Splits a tensor over SIPs, cubes and PEs: 'replicate', 'row_wise' or 'column_wise'.")
      .def(py::init([](const std::string& sip, const std::string& cube, const std::string& pe, Index sips, Index cubes,
                       Index pes) {
             return DPPolicy{split_named(sip), split_named(cube), split_named(pe), sips, cubes, pes};
           }),
           py::kw_only(), "sip"_a = "replicate", "cube"_a = "replicate", "pe"_a = "replicate", "num_sips"_a = 1,
           "num_cubes"_a = 1, "num_pes"_a = 1);

  py::class_<Boxed<Placement>>(module, "Placement",
                               "A rule or a list of Parts, in a cube's `memory`, where replicas may be `shared`.")
      .def(py::init([](const Placement& rule, const std::string& memory, bool shared) {
             return Boxed<Placement>{shared ? rule.shared_in(memory) : rule.in(memory)};
           }),
           "rule"_a, "memory"_a = "local", "shared"_a = false);
}

}  // namespace

template <>
Placement from_python<Placement>(py::handle given) {
  if (const auto* policy = instance_of<DPPolicy>(given)) return *policy;
  if (const auto* layout = instance_of<Layout>(given)) return *layout;
  if (const auto* sharding = instance_of<Sharding>(given)) return *sharding;
  if (const auto* placement = instance_of<Boxed<Placement>>(given)) return placement->value;
  if (!py::isinstance<py::list>(given) && !py::isinstance<py::tuple>(given))
    refuse_type("a DPPolicy, Layout, Sharding, Placement or list of Parts", given);
  std::vector<Part> parts;
  for (const py::handle part : given) parts.push_back(require_instance<Part>(part, "a Part"));
  return parts;
}

template <>
py::object to_python(const Placement& placement) {
  return py::cast(Boxed<Placement>{placement});
}

void bind_placements(py::module_& module) {
  bind_shardings(module);
  bind_layouts(module);
}

}  // namespace kernbench::python
