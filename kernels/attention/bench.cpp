#include "kernbench/kernels/attention/bench.hpp"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kernbench/kernels/attention/bench_model.hpp"
#include "kernbench/kernels/attention/bench_panel.hpp"
#include "kernbench/kernels/attention/bench_params.hpp"

namespace kernbench {
namespace attention {
namespace {

/// The four cases, and then the shardings that run when they are named.
std::vector<Variant> and_the_others(const Scheme& ulysses, const std::vector<Variant>& more,
                                    std::vector<Variant> cases) {
  cases.push_back({"replicated", replicated, "All keys on every PE, and all PEs split the queries", {}, true});
  cases.push_back({"pass_q", pass_q, "Keys split over cubes and kept there; the queries go round", {}, true});
  cases.push_back({"ulysses", ulysses, "Case 1 after an all-to-all in each cube, from tokens to heads", {}, true});
  cases.insert(cases.end(), more.begin(), more.end());
  return cases;
}

/// Gives `bench` what all the attention benches have, and a panel for each variant. A panel's long name is its name
/// after `long_prefix`, if there is one and the panel is one of the usual ones.
Bench complete(Bench bench, const std::vector<Variant>& variants, const std::string& long_prefix = {}) {
  const std::string layouts = ": (T, H * D), (B, T, H * D) or (B, H, T, D)";
  bench.inputs = {{"q", "Queries" + layouts},
                  {"k", "Keys" + layouts},
                  {"v", "Values" + layouts},
                  {"sinks", "A score for each query head: (H)"}};
  bench.outputs = {{"o", "The output, in the layout of q"}};
  bench.read_model = derive_from_model;
  bench.plan = resolve_params;

  std::map<std::string, Scheme> schemes;
  for (const Variant& variant : variants) {
    const Scheme scheme = schemes[variant.name] = variant.scheme;
    bench.panels.push_back({.name = variant.name,
                            .long_name = long_prefix.empty() || variant.on_request ? "" : long_prefix + variant.name,
                            .summary = variant.summary,
                            .defaults = variant.defaults,
                            .plan = [scheme](Point& point) { plan_panel(point, scheme); },
                            .run = [scheme](Run& run) { return run_panel(run, scheme); },
                            .on_request = variant.on_request});
  }
  bench.tunables = [schemes](const Point& point) { return tunables_of(point, schemes.at(point.panel().name)); };
  return bench;
}

std::vector<NamedValue> sizes(Index cubes, Index pes, Index t_q, Index s_kv, Index h_q) {
  return {{"C", cubes}, {"P", pes}, {"T_q", t_q}, {"S_kv", s_kv}, {"h_q", h_q}, {"d_head", Index{64}}};
}

Bench prefill_bench(const std::vector<Variant>& more) {
  return complete({.name = "gqa-prefill",
                   .long_name = "milestone-gqa-prefill-long-ctx-4cases",
                   .summary = "Attention over a prompt, with the KV cache placed in four ways",
                   .params = declare_params(Derived{"S_kv"}, 4096)},
                  and_the_others(prefill::ulysses, more,
                                 {{"cube_sp_pe_tp", prefill::cube_sp_pe_tp,
                                   "Case 1: keys split over cubes and rotated, queries split over all PEs"},
                                  {"cube_repl_pe_tp", prefill::cube_repl_pe_tp,
                                   "Case 2: all keys on every PE; the first cube's PEs split the queries"},
                                  {"cube_repl_pe_sp", prefill::cube_repl_pe_sp,
                                   "Case 3: keys split over each cube's PEs; every cube does everything"},
                                  {"cube_sp_pe_sp", prefill::cube_sp_pe_sp,
                                   "Case 4: keys split over all PEs and rotated, queries split over cubes"}}),
                  "single_kv_group_prefill_long_ctx_gqa_");
}

Bench decode_bench(const std::vector<Variant>& more) {
  return complete({.name = "gqa-decode",
                   .long_name = "milestone-gqa-decode-long-ctx-4cases",
                   .summary = "Attention for one new token, with the KV cache placed in four ways",
                   .params = declare_params(Index{1}, 131072)},
                  and_the_others(decode::ulysses, more,
                                 {{"cube_sp_pe_tp", decode::cube_sp_pe_tp,
                                   "Case 1: keys split over cubes, queries over PEs; each lane reduces"},
                                  {"cube_repl_pe_tp", decode::cube_repl_pe_tp,
                                   "Case 2: all keys on every PE; the first cube's PEs split the queries"},
                                  {"cube_repl_pe_sp", decode::cube_repl_pe_sp,
                                   "Case 3: keys split over each cube's PEs; every cube does everything"},
                                  {"cube_sp_pe_sp", decode::cube_sp_pe_sp,
                                   "Case 4: keys split over all PEs; reduced in each cube, then across cubes"}}),
                  "single_kv_group_decode_long_ctx_gqa_");
}

Bench llama_bench() {
  return complete({.name = "gqa-llama70b",
                   .long_name = "milestone-gqa-llama70b",
                   .summary = "Ring prefill and all-reduce decode, in which every rank ends with the answer",
                   .params = declare_params(Index{16}, 128)},
                  {{"single_user_prefill",
                    {Sharing::repeat, Sharing::ring_all_queries, true},
                    "Keys go round the PEs of one cube",
                    sizes(1, 8, 16, 128, 1)},
                   {"single_user_decode",
                    {Sharing::repeat, Sharing::reduce, true},
                    "The PEs of one cube all-reduce their states",
                    sizes(1, 8, 1, 128, 1)},
                   {"multi_user_prefill",
                    {Sharing::ring_all_queries, Sharing::repeat, true},
                    "Keys go round four cubes, with a user in each PE lane",
                    sizes(4, 8, 16, 64, 1)},
                   {"multi_user_decode",
                    {Sharing::reduce, Sharing::repeat, true},
                    "Four cubes all-reduce their states, with a user in each PE lane",
                    sizes(4, 8, 1, 64, 1)}});
}

Bench long_context_bench() {
  return complete(
      {.name = "gqa-long-context",
       .summary = "Contexts far larger than scratch",
       .params = declare_params(Index{1}, 32768)},
      {{"decode_32k", decode::cube_repl_pe_sp, "32K keys split over the PEs of one cube", sizes(1, 8, 1, 32768, 8)},
       {"prefill_64k",
        {Sharing::ring_all_queries, Sharing::repeat, true},
        "64K keys go round four cubes, and each writes the answer",
        sizes(4, 1, 4, 65536, 1)}});
}

}  // namespace
}  // namespace attention

void add_attention_benches(BenchRegistry& benches, const std::vector<attention::Variant>& more) {
  benches.add(attention::prefill_bench(more));
  benches.add(attention::decode_bench(more));
  benches.add(attention::llama_bench());
  benches.add(attention::long_context_bench());
}

}  // namespace kernbench
