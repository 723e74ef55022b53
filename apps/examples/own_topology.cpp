// A machine built in C++: how a PE's read of a far slice depends on the links between cubes.
#include <iostream>
#include <kernbench/kernbench.hpp>

namespace kb = kernbench;

int main() {
  for (const double gb_s : {32.0, 64.0, 128.0}) {
    kb::Topology machine = kb::default_topology();
    machine.system.sips = 1;
    machine.sip.cubes = {.rows = 1, .cols = 2};
    machine.sip.link = {.bandwidth_gb_s = gb_s, .latency_ns = 10};

    kb::Context ctx{machine, {.values = false}};
    const kb::Result result = ctx.run("read", ctx.transfer({.pe = 3, .slice = 8, .bytes = kb::mib}));
    std::cout << gb_s << " GB/s: " << kb::format_ns(result.latency) << '\n';
  }
}
