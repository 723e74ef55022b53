#include "driver.hpp"
#include "kernbench/kernels/attention/attend.hpp"
#include "module.hpp"
#include "operators.hpp"
#include "vigil.hpp"

namespace kernbench::python {
namespace {

using attention::KvCache;
using attention::Layer;
using attention::StepPlan;

void bind_layer(py::module_& module) {
  const Layer usual;
  py::class_<Layer>(module, "Layer",
                    "What an attention layer computes. Its fields are the attention benches' parameters.")
      .def(py::init([](Index h_q, Index h_kv, Index d_head, std::optional<Index> d_v, DType dtype,
                       std::optional<DType> kv_dtype, std::optional<double> scale, std::optional<double> softcap,
                       bool causal, std::optional<Index> window, bool latent, bool sinks) {
             const Layer layer{h_q, h_kv, d_head, d_v, dtype, kv_dtype, scale, softcap, causal, window, latent, sinks};
             validate(layer);
             return layer;
           }),
           py::kw_only(), "h_q"_a = usual.h_q, "h_kv"_a = usual.h_kv, "d_head"_a = usual.d_head, "d_v"_a = py::none(),
           "dtype"_a = usual.dtype, "kv_dtype"_a = py::none(), "scale"_a = py::none(), "softcap"_a = py::none(),
           "causal"_a = usual.causal, "window"_a = py::none(), "latent"_a = usual.latent, "sinks"_a = usual.sinks);
}

void bind_cache(py::module_& module) {
  py::class_<StepPlan> plan(module, "StepPlan", "One step over a cache, with the layouts that it wants.");
  using Layout = const Sharding& (StepPlan::*)() const;
  for (const auto& [name, layout] : {std::pair<const char*, Layout>{"q", &StepPlan::q},
                                     {"k", &StepPlan::k},
                                     {"v", &StepPlan::v},
                                     {"out", &StepPlan::out}}) {
    plan.def_property_readonly(
        name, [method = layout](const StepPlan& self) { return (self.*method)(); },
        "The layout of that [tokens, heads * d] tensor.");
  }
  plan.def_property_readonly(
      "floor_ns", [](const StepPlan& self) { return to_ns(self.floor()); }, "What no kernel can beat.");

  const attention::CacheSize usual;
  py::class_<KvCache>(module, "KvCache", "One layer's keys and values: `slots` sequences of up to `capacity` tokens.")
      .def(py::init([](Context& ctx, const Layer& layer, const std::vector<PeId>& pes, Index slots, Index capacity,
                       std::optional<Index> spread, std::optional<Index> usual_length, const std::string& name) {
             return KvCache{ctx, layer, pes, {slots, capacity, spread, usual_length}, name};
           }),
           "ctx"_a, "layer"_a, "pes"_a, py::kw_only(), "slots"_a = usual.slots, "capacity"_a = usual.capacity,
           "spread"_a = py::none(), "usual_length"_a = py::none(), "name"_a = "cache")
      .def_property_readonly("k", &KvCache::k, "The cached keys.")
      .def_property_readonly("v", &KvCache::v, "The cached values.")
      .def_property_readonly(
          "pes", [](const KvCache& self) { return self.plan().pes(); }, "Those that it uses.")
      .def("length", &KvCache::length, "slot"_a, "The tokens that a slot has been given.")
      .def(
          "set_length", [](KvCache& self, Index slot, Index length) { live(self).set_length(slot, length); }, "slot"_a,
          "length"_a, "Empties a slot or cuts it short. In a timing-only Context it can also declare one filled.")
      .def(
          "plan_step",
          [](KvCache& self, const std::vector<std::pair<Index, Index>>& sequences, std::optional<Bytes> scratch) {
            std::vector<attention::NewTokens> tokens;
            tokens.reserve(sequences.size());
            for (const auto& [slot, count] : sequences) tokens.push_back({slot, count});
            return live(self).plan_step(tokens, scratch);
          },
          "sequences"_a, "scratch"_a = py::none(), "For pairs of a slot and its number of new tokens.")
      .def(
          "advance",
          [](KvCache& self, const StepPlan& step) {
            self.require_ready_for(step);
            self.advance(step);
          },
          "step"_a, "Counts a step's tokens, after a launch of your own that awaited `attend`.")
      .def(
          "free", [](KvCache& self) { live(self).free(); }, "Gives its HBM back.");
}

}  // namespace

KvCache& live(KvCache& cache) {
  if (!cache.k().alive()) throw InputError("this KvCache was freed, or its Context is gone");
  return cache;
}

void bind_attention(py::module_ module) {
  bind_layer(module);
  bind_cache(module);
  module.def(
      "launch",
      watched([](Context& ctx, const StepPlan& plan, KvCache& cache, In q, In k, MaybeIn v, In out, MaybeIn sinks) {
        return attention::launch(ctx, plan, live(cache), q, k, or_blank(v), out, or_blank(sinks));
      }),
      "ctx"_a, "plan"_a, "cache"_a, "q"_a, "k"_a, "v"_a, "out"_a, "sinks"_a = py::none(),
      "Appends `k` and `v` to the cache, and writes the attention of `q` over each sequence's keys so far.");
  module.def("append", watched([](Context& ctx, const StepPlan& plan, KvCache& cache, In k, MaybeIn v) {
               return attention::append(ctx, plan, live(cache), k, or_blank(v));
             }),
             "ctx"_a, "plan"_a, "cache"_a, "k"_a, "v"_a, "The append alone.");

  py::class_<attention::Step>(module, "Step", "What `launch` takes, checked, for a kernel of your own.")
      .def(py::init(
               [](Context& ctx, const StepPlan& plan, KvCache& cache, In q, In k, MaybeIn v, In out, MaybeIn sinks) {
                 return attention::Step{ctx, plan, live(cache), q, k, or_blank(v), out, or_blank(sinks)};
               }),
           "ctx"_a, "plan"_a, "cache"_a, "q"_a, "k"_a, "v"_a, "out"_a, "sinks"_a = py::none());
  module.def(
      "attend",
      [](TLContext& /*tl*/, const attention::Step& step) {
        return stock_kernel("attend", [step](TLContext& tl) { return attention::attend(tl, step); });
      },
      "tl"_a, "step"_a,
      "One PE's share of `launch`. Every PE of the cache awaits it. Afterwards, call `cache.advance`.");
}

}  // namespace kernbench::python
