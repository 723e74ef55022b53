#include "kernbench/kernels/reshard/reshard.hpp"
#include "driver.hpp"
#include "module.hpp"
#include "operators.hpp"
#include "vigil.hpp"

namespace kernbench::python {

void bind_reshard(py::module_& module) {
  py::class_<ReshardPlan>(module, "ReshardPlan", "How a tensor gets from one layout to another.")
      .def(py::init<Sharding, Sharding>(), "source"_a, "target"_a)
      .def_property_readonly(
          "source", [](const ReshardPlan& self) { return self.from(); }, "The layout that it starts from.")
      .def_property_readonly(
          "target", [](const ReshardPlan& self) { return self.to(); }, "The one that it ends in.")
      .def_property_readonly("pes", &ReshardPlan::pes, "Of either layout.");
  const py::class_<Teams> teams_class(module, "Teams", "The Groups that `reshard_kernel` needs.");
  module.def("reshard", watched([](Context& ctx, In source, In target, const std::optional<ReshardPlan>& plan) {
               return plan ? reshard(ctx, source, target, *plan) : reshard(ctx, source, target);
             }),
             "ctx"_a, "source"_a, "target"_a, "plan"_a = py::none(),
             "Gives `target` the values of `source`, whatever their layouts. Partial sums are added up.");
  module.def("reshard_teams", reshard_teams, "ctx"_a, "plan"_a, "Made before the launch.");
  module.def(
      "reshard_kernel",
      [](TLContext& /*tl*/, const ReshardPlan& plan, const Teams& teams, Ref source, Ref target) {
        return stock_kernel("reshard", [=](TLContext& tl) { return reshard_kernel(tl, plan, teams, source, target); });
      },
      "tl"_a, "plan"_a, "teams"_a, "source"_a, "target"_a, "Every PE of the plan awaits it.");
}

}  // namespace kernbench::python
