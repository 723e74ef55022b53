// The stock attention kernel, launched from a harness.
#include <iostream>
#include <kernbench/data/verify.hpp>
#include <kernbench/kernels/attention/attention.hpp>
#include <kernbench/kernels/attention/reference.hpp>

namespace kb = kernbench;
namespace attention = kb::attention;

int main() {
  const attention::Settings settings{.problem = {.t_q = 100, .s_kv = 1000, .causal = true},
                                     .scheme = attention::prefill::cube_sp_pe_tp};
  const attention::Inputs inputs = attention::random_inputs(settings.problem, /*seed=*/1);

  kb::Context ctx{kb::default_topology()};
  const attention::Tensors tensors = attention::place(ctx, settings, inputs);
  const kb::Result result = attention::launch(ctx, tensors, settings);

  const attention::Reference expected = attention::reference(settings.problem, inputs);
  const bool right = kb::verify(attention::collect(ctx, tensors), expected.output, expected.tolerance).passed();
  std::cout << kb::format_ns(result.latency) << (right ? ", right" : ", wrong") << '\n';
}
