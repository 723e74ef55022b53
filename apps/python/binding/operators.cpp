// The stock operators on plain tensors: reshard, matrix products and the row-wise ones.
#include "operators.hpp"

#include "driver.hpp"
#include "kernbench/kernels/gemm/kernels.hpp"
#include "kernbench/kernels/gemm/plan.hpp"
#include "kernbench/kernels/reshard/reshard.hpp"
#include "kernbench/kernels/rowwise/argmax.hpp"
#include "kernbench/kernels/rowwise/embedding.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/kernels/rowwise/rope.hpp"
#include "kernbench/kernels/rowwise/split_norm.hpp"
#include "module.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

/// What an argument is on the host, and in a kernel.
template <class T>
struct InKernel {
  using Type = T;
};
template <>
struct InKernel<const Tensor&> {
  using Type = const TensorRef&;
};

/// Defines `name(ctx, ...)` and `name_kernel(tl, ...)`, which take the same but for TensorRefs in place of Tensors.
/// `launch` and `kernel` are generic in that alone.
template <class... Args, class Kernel, class... Extra>
void define_both(py::module_& module, const char* name, Result (*launch)(Context&, Args...), Kernel kernel,
                 const Extra&... extra) {
  module.def(name, watched(launch), "ctx"_a, extra...);
  module.def((name + std::string("_kernel")).c_str(),
             [=](TLContext& /*tl*/, typename InKernel<Args>::Type... args) {
               return stock_kernel(name, [=](TLContext& tl) { return kernel(tl, args...); });
             },
             "tl"_a, extra...);
}

using In = const Tensor&;
using Ref = const TensorRef&;
using MaybeIn = const std::optional<Tensor>&;
using MaybeRef = const std::optional<TensorRef>&;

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
  module.def(
      "kernel",
      [](TLContext& /*tl*/, Ref a, Ref b, Ref out, MaybeRef bias, MaybeRef scale, MaybeRef residual,
         const Epilogue& epilogue, const std::string& method, TileSize block) {
        const gemm::Operands<TensorRef> shards{a, b, out, or_blank(bias), or_blank(scale), or_blank(residual)};
        return stock_kernel("gemm", [shards, settings = gemm_settings(method, epilogue, block)](TLContext& tl) {
          return gemm::kernel(tl, shards, settings);
        });
      },
      "tl"_a, "a"_a, "b"_a, "out"_a, py::kw_only(), "bias"_a = py::none(), "scale"_a = py::none(),
      "residual"_a = py::none(), "epilogue"_a = py::tuple(), "method"_a = "blocked", "block"_a = TileSize{0, 0, 0},
      "This PE's part of `launch`, on whole shards.");

  py::class_<gemm::Plan>(module, "Plan", "Where a product's operands go.")
      .def_readonly("split", &gemm::Plan::split, "Into how many parts m, k and n are cut.")
      .def_property_readonly(
          "a", [](const gemm::Plan& self) { return self.layouts.a; }, "The left factor's layout.")
      .def_property_readonly(
          "b", [](const gemm::Plan& self) { return self.layouts.b; }, "The right factor's.")
      .def_property_readonly(
          "out", [](const gemm::Plan& self) { return self.layouts.out; }, "Partial sums, where K is split.")
      .def_property_readonly(
          "summed", [](const gemm::Plan& self) { return self.summed; }, "Where those sums are shared out.");
  module.def(
      "make_plan",
      [](Context& ctx, TileSize size, const std::vector<PeId>& pes, DType dtype, TileSize split) {
        if (std::min({size.m, size.k, size.n}) < 1) throw InputError("a product's sizes are 1 or more");
        ccl::require_distinct_pes(ctx.topology(), pes);
        return gemm::make_plan({size, dtype, dtype, dtype}, pes, ctx.topology(), ctx.cost_model(), split);
      },
      "ctx"_a, "size"_a, "pes"_a, "dtype"_a = "f16", "split"_a = TileSize{0, 0, 0},
      "Chooses layouts for the sizes (m, k, n). Parts of `split` that are 0 are left to it.");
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

void bind_elementwise(py::module_& module) {
  define_both(module, "add", rowwise::add, rowwise::add_kernel, "a"_a, "b"_a, "out"_a, "`out = a + b`.");
  define_both(
      module, "gate",
      +[](Context& ctx, In gate, In up, In out, const std::string& activation) {
        return rowwise::gate(ctx, gate, up, out, activation_named(activation));
      },
      [](TLContext& tl, Ref gate, Ref up, Ref out, const std::string& activation) {
        return rowwise::gate_kernel(tl, gate, up, out, activation_named(activation));
      },
      "gate"_a, "up"_a, "out"_a, "activation"_a = "silu", "`out = activation(gate) * up`.");
  define_both(
      module, "convert",
      +[](Context& ctx, In x, In out, double scale, std::optional<double> softcap) {
        return rowwise::convert(ctx, x, out, {scale, softcap});
      },
      [](TLContext& tl, Ref x, Ref out, double scale, std::optional<double> softcap) {
        return rowwise::convert_kernel(tl, x, out, {scale, softcap});
      },
      "x"_a, "out"_a, "scale"_a = 1.0, "softcap"_a = py::none(), "`out = x` in its own type, scaled and capped.");
}

void bind_norms(py::module_& module) {
  const auto epsilon = "epsilon"_a = rowwise::Norm{}.epsilon;
  const auto offset = "offset"_a = rowwise::Norm{}.offset;
  define_both(
      module, "rms_norm",
      +[](Context& ctx, In x, In weight, In out, double small, double added) {
        return rowwise::rms_norm(ctx, x, weight, out, {small, added});
      },
      [](TLContext& tl, Ref x, Ref weight, Ref out, double small, double added) {
        return rowwise::rms_norm_kernel(tl, x, weight, out, {small, added});
      },
      "x"_a, "weight"_a, "out"_a, epsilon, offset, "RMSNorm of each row, or of each head as wide as `weight`.");
  module.def("split_rms_norm", watched([](Context& ctx, In x, In weight, In out, double small, double added) {
               return rowwise::split_rms_norm(ctx, x, weight, out, {small, added});
             }),
             "ctx"_a, "x"_a, "weight"_a, "out"_a, epsilon, offset, "RMSNorm of rows whose columns PEs share.");
  module.def(
      "split_rms_norm_kernel",
      [](TLContext& /*tl*/, Ref x, Ref weight, Ref out, const ccl::Group& team, Index widest, double small,
         double added) {
        return stock_kernel("split_rms_norm", [=](TLContext& tl) {
          return rowwise::split_rms_norm_kernel(tl, x, weight, out, team, widest, {small, added});
        });
      },
      "tl"_a, "x"_a, "weight"_a, "out"_a, "team"_a, "widest"_a, epsilon, offset,
      "`team` is this PE's, of `row_teams`, and `widest` the most columns that one of them has.");
}

void bind_rows(py::module_& module) {
  define_both(module, "embed", rowwise::embed, rowwise::embed_kernel, "tokens"_a, "table"_a, "out"_a, "scale"_a = 1.0,
              "Row t of `out` is `scale` times row `tokens[t]` of `table`.");
  define_both(module, "pick_rows", rowwise::pick_rows, rowwise::pick_rows_kernel, "x"_a, "rows"_a, "out"_a,
              "Row i of `out` is row `rows[i]` of `x`.");
  define_both(
      module, "rope",
      +[](Context& ctx, In x, In positions, In frequencies, In out, Index d_head, bool interleaved, double scale,
          Index first) {
        return rowwise::rope(ctx, x, positions, frequencies, out, {d_head, interleaved, scale, first});
      },
      [](TLContext& tl, Ref x, Ref positions, Ref frequencies, Ref out, Index d_head, bool interleaved, double scale,
         Index first) {
        return rowwise::rope_kernel(tl, x, positions, frequencies, out, {d_head, interleaved, scale, first});
      },
      "x"_a, "positions"_a, "frequencies"_a, "out"_a, "d_head"_a, "interleaved"_a = false, "scale"_a = 1.0,
      "first"_a = 0, "Turns pair i of every head in row t by `positions[t] * frequencies[i]`.");
  module.def("argmax", watched(rowwise::argmax), "ctx"_a, "x"_a, "out"_a, "The column of each row's largest value.");
  module.def(
      "argmax_kernel",
      [](TLContext& /*tl*/, Ref x, Ref out, const ccl::Group& team) {
        return stock_kernel("argmax", [=](TLContext& tl) { return rowwise::argmax_kernel(tl, x, out, team); });
      },
      "tl"_a, "x"_a, "out"_a, "team"_a, "`team` is this PE's, of `row_teams`.");

  module.def("rope_frequencies", rowwise::rope_frequencies, "dims"_a, "theta"_a = 10000.0,
             "`theta^(-2i / dims)` for each pair of columns.");
  module.def("embedding_layout", rowwise::embedding_layout, "tokens"_a, "table"_a, "Where `embed` leaves its result.");
  module.def("picked_layout", rowwise::picked_layout, "x"_a, "rows"_a, "Where `pick_rows` leaves its result.");
  module.def("rows_vector_beside", rowwise::rows_vector_beside, "leader"_a,
             "A vector with an element for each row, on the PEs that hold that row.");
  module.def("whole_vector_beside", rowwise::whole_vector_beside, "leader"_a, "size"_a,
             "All of a vector, on each PE that holds anything of `leader`.");
  module.def(
      "row_teams", [](const Sharding& x) { return rowwise::argmax_teams(x); }, "x"_a,
      "The sets of PEs that together hold the same rows.");
}

}  // namespace

rowwise::Activation activation_named(const std::string& word) {
  return enum_named<rowwise::Activation>("activation", word, {"silu", "gelu", "gelu_tanh", "relu", "clamped_swiglu"});
}

template <>
gemm::Weights from_python<gemm::Weights>(py::handle given) {
  const auto* weights = instance_of<Boxed<gemm::Weights>>(given);
  return weights != nullptr ? weights->value : gemm::Weights{from_python<Tensor>(given)};
}

void bind_reshard(py::module_& module) {
  py::class_<ReshardPlan>(module, "ReshardPlan", "How a tensor gets from one layout to another.")
      .def(py::init<Sharding, Sharding>(), "source"_a, "target"_a)
      .def_property_readonly(
          "source", [](const ReshardPlan& self) { return self.from(); }, "The layout that it starts from.")
      .def_property_readonly(
          "target", [](const ReshardPlan& self) { return self.to(); }, "The one that it ends in.")
      .def_property_readonly("pes", &ReshardPlan::pes, "Of either layout.");
  py::class_<Teams>(module, "Teams", "The Groups that `reshard_kernel` needs.");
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

void bind_gemm(py::module_ module) {
  bind_products(module);
  bind_weights(module);
}

void bind_rowwise(py::module_ module) {
  bind_elementwise(module);
  bind_norms(module);
  bind_rows(module);
}

}  // namespace kernbench::python
