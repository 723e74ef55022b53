#include "kernbench/kernels/llm/step.hpp"

#include "module.hpp"
#include "operators.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

using llm::Heads;
using llm::Held;

/// A Step points to its Context, so it keeps that and asks whether it is still there.
struct Stepper {
  py::object context;
  llm::Step step;

  llm::Step* operator->() {
    borrow<Context>(context);
    return &step;
  }
};

void bind_attention_calls(py::class_<Stepper>& step) {
  step.def("heads", watched([](Stepper& self, const Held& qkv, const attention::StepPlan& plan) {
             return self->heads(qkv, plan);
           }),
           "qkv"_a, "plan"_a, "Q, K and V from one tensor that has them side by side.")
      .def("norm_heads",
           watched(
               [](Stepper& self, const Heads& heads, const Tensor& q, const Tensor& k, double epsilon, double offset) {
                 return self->rms_norm(heads, q, k, {epsilon, offset});
               }),
           "heads"_a, "q_weight"_a, "k_weight"_a, "epsilon"_a = rowwise::Norm{}.epsilon, "offset"_a = 0.0,
           "RMSNorm over each head of Q and of K, in place.")
      .def("rope",
           watched([](Stepper& self, const Heads& heads, const Tensor& frequencies, double scale, bool interleaved) {
             return self->rope(heads, frequencies, scale, interleaved);
           }),
           "heads"_a, "frequencies"_a, "scale"_a = 1.0, "interleaved"_a = false,
           "In place, by the tokens' positions in their sequences.")
      .def(
          "attend",
          watched([](Stepper& self, const Heads& heads, attention::KvCache& cache, const std::optional<Tensor>& sinks) {
            return self->attend(heads, {&live(cache), 1}, or_blank(sinks));
          }),
          "heads"_a, "cache"_a, "sinks"_a = py::none(), "Appends K and V to the cache, and attends.");
}

Held experts(Stepper& self, const Held& x, const Held& gates, const moe::Plan& plan, const gemm::Weights& gate_up,
             const gemm::Weights& down, const std::string& activation) {
  return self->experts(x, gates, {{}, {}, {}, gate_up, down, activation_named(activation)}, plan);
}

}  // namespace

void bind_step(py::module_ module) {
  using Type = std::optional<DType>;
  const py::class_<Heads> heads(module, "Heads", "Q, K and V, laid out for attention.");
  py::class_<Stepper> step(module, "Step",
                           "Runs operators one after another. It makes each output, reshards an operand that lies "
                           "otherwise than the operator needs, and frees an output once Python has dropped it.");
  step.def(py::init([](const Hinted<"Context">& ctx) {
             return Stepper{ctx.object, llm::Step{borrow<Context>(ctx.object)}};
           }),
           "ctx"_a)
      .def("embed", watched([](Stepper& self, const Held& tokens, const Tensor& table, double scale) {
             return self->embed(tokens, table, scale);
           }),
           "tokens"_a, "table"_a, "scale"_a = 1.0, "The tokens' rows of the table.")
      .def("rms_norm", watched([](Stepper& self, const Held& x, const Tensor& weight, double epsilon, double offset) {
             return self->rms_norm(x, weight, {epsilon, offset});
           }),
           "x"_a, "weight"_a, "epsilon"_a = rowwise::Norm{}.epsilon, "offset"_a = 0.0, "Over whole rows.")
      .def("linear",
           watched([](Stepper& self, const std::string& name, const Held& x, const gemm::Weights& weights, Type dtype) {
             return self->linear(name, x, weights, {}, dtype);
           }),
           "name"_a, "x"_a, "weights"_a, "dtype"_a = py::none(), "Partial sums, where PEs split the inputs.")
      .def("gate", watched([](Stepper& self, const Held& x, const std::string& activation) {
             return self->gate(x, activation_named(activation));
           }),
           "x"_a, "activation"_a = "silu", "`activation(first half of the columns) * second half`.")
      .def("add", watched([](Stepper& self, const Held& x, const Held& y) { return self->add(x, y); }), "x"_a, "y"_a,
           "The sum lies as `x` does.")
      .def("convert",
           watched([](Stepper& self, const std::string& name, const Held& x, double scale,
                      std::optional<double> softcap, Type dtype) {
             return self->convert(name, x, {scale, softcap}, dtype);
           }),
           "name"_a, "x"_a, "scale"_a = 1.0, "softcap"_a = py::none(), "dtype"_a = py::none(),
           "A cast, a scale and a softcap.")
      .def("pick_rows",
           watched([](Stepper& self, const Held& x, const Positions& rows) { return self->pick_rows(x, rows); }), "x"_a,
           "rows"_a, "Some rows of `x`.")
      .def("argmax", watched([](Stepper& self, const Held& x) { return self->argmax(x); }), "x"_a,
           "The column of each row's largest value.")
      .def("experts", watched(experts), "x"_a, "gates"_a, "plan"_a, "gate_up"_a, "down"_a, "activation"_a = "silu",
           "Sends each row to the experts that `plan` has for it, and adds up their answers by the gates.")
      .def("lay", watched([](Stepper& self, const Held& x, const Sharding& wanted) { return self->lay(x, wanted); }),
           "x"_a, "wanted"_a, "`x` in that layout.")
      .def("sum", watched([](Stepper& self, const Held& x) { return self->sum(x); }), "x"_a,
           "`x` with its partial sums added up.")
      .def(
          "empty",
          [](Stepper& self, const std::string& name, const Sharding& layout, DType dtype) {
            return self->empty(name, layout, dtype);
          },
          "name"_a, "layout"_a, "dtype"_a, "The output of a launch of your own.")
      .def(
          "count", [](Stepper& self, const std::string& name, const Result& launched) { self->count(name, launched); },
          "name"_a, "launched"_a, "Adds the Result of a launch of your own.")
      .def(
          "finish", [](Stepper& self) { return self->finish(); }, "The Result of the launches since the last call.");
  bind_attention_calls(step);
}

}  // namespace kernbench::python
