#include "driver.hpp"
#include "kernbench/kernels/rowwise/argmax.hpp"
#include "kernbench/kernels/rowwise/embedding.hpp"
#include "kernbench/kernels/rowwise/heads.hpp"
#include "kernbench/kernels/rowwise/layer_norm.hpp"
#include "kernbench/kernels/rowwise/pick.hpp"
#include "kernbench/kernels/rowwise/rope.hpp"
#include "kernbench/kernels/rowwise/split_norm.hpp"
#include "module.hpp"
#include "operators.hpp"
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
  define_both(module, "layer_norm", rowwise::layer_norm, rowwise::layer_norm_kernel, "x"_a, "weight"_a, "bias"_a,
              "out"_a, "epsilon"_a = 1e-5, "LayerNorm of each row.");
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
      "row_teams", [](const Sharding& x) { return rowwise::row_teams(x); }, "x"_a,
      "The sets of PEs that together hold the same rows.");
}

}  // namespace

rowwise::Activation activation_named(const std::string& word) {
  return enum_named<rowwise::Activation>("activation", word, {"silu", "gelu", "gelu_tanh", "relu", "clamped_swiglu"});
}

void bind_rowwise(py::module_ module) {
  bind_elementwise(module);
  bind_norms(module);
  bind_rows(module);
}

}  // namespace kernbench::python
