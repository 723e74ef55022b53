#include "driver.hpp"
#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/multicast.hpp"
#include "kernbench/kernels/gemm/plan.hpp"
#include "module.hpp"
#include "operators.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

gemm::Settings gemm_settings(const std::string& method, const Epilogue& epilogue, TileSize block) {
  for (const EpilogueOp& op : epilogue) {
    if (op.operand.view.present() && op.operand.view.space != Space::constant)
      throw InputError("a stock product takes its epilogue's tensors as `bias`, `scale` and `residual`");
  }
  return {enum_named<gemm::Method>("method", method, {"composite", "blocked"}), epilogue, block};
}

void bind_products(py::module_& module) {
  module.def("launch",
             watched([](Context& ctx, In a, In b, In out, MaybeIn bias, MaybeIn scale, MaybeIn residual,
                        const Epilogue& epilogue, const std::string& method, TileSize block) {
               return gemm::launch(ctx, {a, b, out, or_blank(bias), or_blank(scale), or_blank(residual)},
                                   gemm_settings(method, epilogue, block));
             }),
             "ctx"_a, "a"_a, "b"_a, "out"_a, py::kw_only(), "bias"_a = py::none(), "scale"_a = py::none(),
             "residual"_a = py::none(), "epilogue"_a = py::tuple(), "method"_a = "blocked",
             "block"_a = TileSize{0, 0, 0},
             "`out = epilogue(a x b)`, with an epilogue such as 'bias,relu'. Each PE multiplies what it holds, so "
             "`out` lies as `product_layout` gives it.");
  using Refs = gemm::Operands<TensorRef>;
  using Start = Task<> (*)(TLContext&, Refs, gemm::Settings);
  const Start on_views = [](TLContext& tl, Refs refs, gemm::Settings settings) {
    return settings.method == gemm::Method::blocked ? gemm::blocked_kernel(tl, refs, settings.epilogue, settings.block)
                                                    : gemm::composite_kernel(tl, refs, settings.epilogue);
  };
  for (const auto& [name, start, doc] : {std::tuple<const char*, Start, const char*>{
                                             "kernel", gemm::kernel, "This PE's part of `launch`, on whole shards."},
                                         {"view_kernel", on_views, "`out = epilogue(a x b)` on any views."}}) {
    module.def(
        name,
        [kernel = start](TLContext& /*tl*/, Ref a, Ref b, Ref out, MaybeRef bias, MaybeRef scale, MaybeRef residual,
                         const Epilogue& epilogue, const std::string& method, TileSize block) {
          const Refs refs{a, b, out, or_blank(bias), or_blank(scale), or_blank(residual)};
          return stock_kernel("gemm", [=, settings = gemm_settings(method, epilogue, block)](TLContext& tl) {
            return kernel(tl, refs, settings);
          });
        },
        "tl"_a, "a"_a, "b"_a, "out"_a, py::kw_only(), "bias"_a = py::none(), "scale"_a = py::none(),
        "residual"_a = py::none(), "epilogue"_a = py::tuple(), "method"_a = "blocked", "block"_a = TileSize{0, 0, 0},
        doc);
  }
}

gemm::Work work_on(const Context& ctx, const std::vector<PeId>& pes, TileSize size, DType dtype) {
  if (std::min({size.m, size.k, size.n}) < 1) throw InputError("a product's sizes are 1 or more");
  ccl::require_distinct_pes(ctx.topology(), pes);
  return {size, dtype, dtype, dtype};
}

template <class Plan>
py::class_<Plan> bind_layouts(py::module_& module, const char* name) {
  return py::class_<Plan>(module, name, "Where a product's operands go.")
      .def_property_readonly(
          "a", [](const Plan& self) { return self.layouts.a; }, "The left factor's layout.")
      .def_property_readonly(
          "b", [](const Plan& self) { return self.layouts.b; }, "The right factor's.")
      .def_property_readonly(
          "out", [](const Plan& self) { return self.layouts.out; }, "Partial sums, if the plan splits K.");
}

void bind_plans(py::module_& module) {
  bind_layouts<gemm::Plan>(module, "Plan")
      .def_readonly("split", &gemm::Plan::split, "Into how many parts m, k and n are cut.")
      .def_property_readonly(
          "summed", [](const gemm::Plan& self) { return self.summed; }, "Where those sums are shared out.");
  module.def(
      "make_plan",
      [](Context& ctx, TileSize size, const std::vector<PeId>& pes, DType dtype, TileSize split) {
        return gemm::make_plan(work_on(ctx, pes, size, dtype), pes, ctx.topology(), ctx.cost_model(), split);
      },
      "ctx"_a, "size"_a, "pes"_a, "dtype"_a = "f16", "split"_a = TileSize{0, 0, 0},
      "Chooses layouts for the sizes (m, k, n). Parts of `split` that are 0 are left to it.");
}

void bind_multicast(py::module_& module) {
  bind_layouts<gemm::GridPlan>(module, "GridPlan");
  module.def(
      "plan_multicast",
      [](Context& ctx, TileSize size, const std::vector<PeId>& pes, DType dtype, std::pair<Index, Index> grid) {
        const gemm::Work whole = work_on(ctx, pes, size, dtype);
        return gemm::plan_multicast(whole, pes, gemm::grid_of(std::ssize(pes), {grid.first, grid.second}),
                                    ctx.topology(), ctx.cost_model());
      },
      "ctx"_a, "size"_a, "pes"_a, "dtype"_a = "f16", "grid"_a = std::pair{0, 0},
      "For the sizes (m, k, n) on a grid of PEs, in which no factor is replicated. Sides that are 0 are left to it.");
  module.def("launch_multicast", watched([](Context& ctx, In a, In b, In out, const gemm::GridPlan& plan) {
               return gemm::launch_multicast(ctx, {a, b, out}, plan);
             }),
             "ctx"_a, "a"_a, "b"_a, "out"_a, "plan"_a, "`out = a x b`, laid out as planned.");
}

gemm::Coding coding_of(const std::string& packing, Index group_size, Index scale_cols) {
  if (group_size < 0 || scale_cols < 1) throw InputError("group_size is 0 or more, and scale_cols 1 or more");
  return {enum_named<gemm::Packing>("packing", packing, {"none", "i4", "f4"}), group_size, scale_cols};
}

void bind_weights(py::module_& module) {
  py::class_<Boxed<gemm::Weights>>(
      module, "Weights",
      "For `x * matrix + bias`. With a `packing` of 'i4' or 'f4', the matrix is bytes that "
      "lie as `packed_layout(unpacked)`.")
      .def(py::init([](In matrix, MaybeIn bias, MaybeIn scales, const std::string& packing, Index group_size,
                       Index scale_cols, const std::optional<Sharding>& unpacked) {
             return Boxed<gemm::Weights>{{matrix, or_blank(bias), or_blank(scales),
                                          coding_of(packing, group_size, scale_cols), or_blank(unpacked)}};
           }),
           "matrix"_a, "bias"_a = py::none(), "scales"_a = py::none(), py::kw_only(), "packing"_a = "none",
           "group_size"_a = 0, "scale_cols"_a = 1, "unpacked"_a = py::none());
  module.def("packed_layout", gemm::packed_layout, "matrix"_a, "Of the bytes that hold a matrix of 4 bits.");
  module.def(
      "scales_layout",
      [](const Sharding& matrix, Index group_size, Index scale_cols) {
        return gemm::scales_layout(matrix, coding_of("none", group_size, scale_cols));
      },
      "matrix"_a, "group_size"_a, "scale_cols"_a = 1, "Of the scales that each PE needs.");
  module.def("linear", watched(gemm::linear), "ctx"_a, "x"_a, "weights"_a, "out"_a, "`out = x * matrix + bias`.");
  module.def("per_head",
             watched([](Context& ctx, In x, In matrices, In out, Index heads, bool shared, bool transposed) {
               return gemm::per_head(ctx, x, matrices, out, {heads, shared, transposed});
             }),
             "ctx"_a, "x"_a, "matrices"_a, "out"_a, "heads"_a, "shared_input"_a = false, "transposed"_a = false,
             "Multiplies each head's columns by its matrix. The matrices lie side by side.");
  module.def(
      "per_head_layouts",
      [](const Shape& x, const Sharding& rows, const Sharding& matrices, Index heads, bool shared, bool transposed) {
        const gemm::PerHeadLayouts layouts = gemm::per_head_layouts(x, rows, matrices, {heads, shared, transposed});
        return std::pair{layouts.x, layouts.out};
      },
      "x"_a, "rows"_a, "matrices"_a, "heads"_a, "shared_input"_a = false, "transposed"_a = false,
      "Those of `x` and `out`, where each PE multiplies the rows that it has in the vector `rows`.");
}

}  // namespace

template <>
gemm::Weights from_python<gemm::Weights>(py::handle given) {
  const auto* weights = instance_of<Boxed<gemm::Weights>>(given);
  return weights != nullptr ? weights->value : gemm::Weights{from_python<Tensor>(given)};
}

void bind_gemm(py::module_ module) {
  bind_products(module);
  bind_plans(module);
  bind_multicast(module);
  bind_weights(module);
}

}  // namespace kernbench::python
