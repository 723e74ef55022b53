#include "driver.hpp"
#include "kernbench/kernels/moe/experts.hpp"
#include "kernbench/kernels/moe/route.hpp"
#include "kernbench/kernels/moe/rows.hpp"
#include "module.hpp"
#include "operators.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

using moe::Seating;

moe::Sizes checked_sizes(Index experts, Index active, Index hidden, Index width, bool sigmoid, Index groups,
                         Index open_groups, bool normalised, double scale) {
  if (std::min({active, hidden, width, open_groups}) < 1 || open_groups > groups || experts % groups != 0 ||
      active > experts / groups * open_groups) {
    throw InputError("sizes are 1 or more, `groups` divides `experts`, and the open groups hold `active` experts");
  }
  return {experts, active, hidden, width, {sigmoid, groups, open_groups, normalised, scale}};
}

void bind_seating(py::module_& module) {
  const model::Router usual;
  py::class_<moe::Sizes>(module, "Sizes", "One layer's experts, of which each token takes `active`, and their router.")
      .def(py::init(&checked_sizes), "experts"_a, "active"_a, "hidden"_a, "width"_a, py::kw_only(),
           "sigmoid"_a = usual.sigmoid, "groups"_a = usual.groups, "open_groups"_a = usual.open_groups,
           "normalised"_a = usual.normalised, "scale"_a = usual.scale);

  py::class_<Seating, std::shared_ptr<Seating>>(
      module, "Seating",
      "Where experts lie. The PEs are cut into `ep` groups, each with a run of the experts. On its way a token's row "
      "is held by a station: `lanes` neighbouring PEs.")
      .def(py::init([](const Topology& topology, const moe::Sizes& sizes, const std::vector<PeId>& pes, Index ep,
                       Index lanes, Index replicas) {
             ccl::require_distinct_pes(topology, pes);
             return std::make_shared<Seating>(topology, sizes, pes, ep, lanes, replicas);
           }),
           "topology"_a, "sizes"_a, "pes"_a, "ep"_a, "lanes"_a = 1, "replicas"_a = 1)
      .def_property_readonly(
          "gate_up", [](const Seating& self) { return self.gate_up(self.sizes().hidden); },
          "The layout of the experts' gate and up matrices: side by side, and one expert below another.")
      .def_property_readonly(
          "down", [](const Seating& self) { return self.down(self.sizes().width); }, "That of their down matrices.")
      .def(
          "at_stations",
          [](const Seating& self, Index tokens, bool hidden, bool gates) {
            std::vector<Positions> runs;
            for (Index station = 0; station < self.stations(); ++station)
              runs.emplace_back(split_evenly(std::max<Index>(tokens, 0), self.stations(), station));
            return self.at_stations(tokens, runs, hidden, gates);
          },
          "tokens"_a, "hidden"_a = true, "gates"_a = false,
          "The layout of tokens that the stations split evenly: of their hidden states, their gates, or both.");
}

void bind_plan(py::module_& module) {
  py::class_<moe::Hop>(module, "Hop", "One leg of the way from the tokens to their experts, and of the way back.")
      .def_property_readonly(
          "source", [](const moe::Hop& self) { return self.source(); }, "The stations' rows.")
      .def_property_readonly(
          "out", [](const moe::Hop& self) { return self.out(); }, "From the copies to their stops.")
      .def_property_readonly(
          "back", [](const moe::Hop& self) { return self.back(); }, "From the answers to the stations.");
  py::class_<moe::Plan>(module, "Plan", "How tokens that lie at `homes` reach their `choices`, a row for each token.")
      .def(py::init([](const Seating& seating, const Sharding& homes, const Hinted<"ArrayLike">& choices) {
             return moe::Plan{std::make_shared<const Seating>(seating), homes,
                              host_array(choices.object, DType::i32, "choices").to<std::int32_t>()};
           }),
           "seating"_a, "homes"_a, "choices"_a)
      .def_property_readonly(
          "hops", [](const moe::Plan& self) { return self.hops(); }, "The widest first.")
      .def_property_readonly(
          "inner", [](const moe::Plan& self) { return self.inner(); }, "The layout of the gate and up of the rows.");
}

}  // namespace

void bind_moe(py::module_ module) {
  bind_seating(module);
  bind_plan(module);
  module.def("route",
             watched([](Context& ctx, const moe::Sizes& sizes, In logits, In experts, In gates,
                        const std::optional<Tensor>& bias) {
               return moe::route(ctx, sizes, {logits, or_blank(bias), experts, gates});
             }),
             "ctx"_a, "sizes"_a, "logits"_a, "experts"_a, "gates"_a, "bias"_a = py::none(),
             "Chooses each row's experts, and works out their weights.");
  module.def(
      "route_kernel",
      [](TLContext& /*tl*/, const moe::Sizes& sizes, Ref logits, Ref experts, Ref gates,
         const std::optional<TensorRef>& bias) {
        return stock_kernel("route", [=](TLContext& tl) {
          return moe::route_kernel(tl, sizes, logits, or_blank(bias), experts, gates);
        });
      },
      "tl"_a, "sizes"_a, "logits"_a, "experts"_a, "gates"_a, "bias"_a = py::none(), "One PE's share of `route`.");
  module.def("take_rows", watched(moe::take_rows), "ctx"_a, "plan"_a, "hop"_a, "x"_a, "gates"_a, "out"_a,
             "Copies each row for its stops, into the source of the hop's `out`.");
  module.def("multiply",
             watched([](Context& ctx, const moe::Plan& plan, const std::string& matrix, In x,
                        const gemm::Weights& weights, In out) {
               return moe::multiply(ctx, plan, enum_named<moe::Matrix>("matrix", matrix, {"gate_up", "down"}), x,
                                    weights, out);
             }),
             "ctx"_a, "plan"_a, "matrix"_a, "x"_a, "weights"_a, "out"_a,
             "Multiplies each row by its expert's 'gate_up' or 'down'.");
  module.def("sum_rows", watched(moe::sum_rows), "ctx"_a, "plan"_a, "hop"_a, "terms"_a, "gates"_a, "out"_a,
             "Adds up each row's terms; after the last hop, by their gates.");
}

}  // namespace kernbench::python
