// One attention case as a program of its own; meson.build says which. It takes the options of `kernbench run`.

#include "kernbench/cli/cli.hpp"
#include "kernbench/kernels/attention/bench.hpp"

int main(int argc, char** argv) {
  kernbench::BenchRegistry benches;
  kernbench::add_attention_benches(benches);
  return kernbench::run_demo(benches, KERNBENCH_DEMO_BENCH, KERNBENCH_DEMO_PANEL, argc, argv);
}
