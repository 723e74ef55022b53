// Another GEMM array: weight-stationary, 128 x 128.
#include <iostream>
#include <kernbench/kernbench.hpp>

namespace kb = kernbench;

struct WeightStationary : kb::CostModel {
  using CostModel::CostModel;
  static constexpr kb::Index side = 128;

  /// Each block of weights is loaded, and then all the rows pass through it.
  [[nodiscard]] kb::Duration gemm(const kb::GemmShape& shape) const override {
    return cycles(kb::ceil_div(shape.k, side) * kb::ceil_div(shape.n, side) * (side + shape.m));
  }
  [[nodiscard]] double peak_flops_per_ns(kb::DType /*dtype*/) const override {
    return 2 * side * side * pe().clock_ghz;
  }
};

kb::Task<> product(kb::TLContext& tl) {
  const kb::Tile a = co_await tl.full({256, 256}, 1.0, kb::DType::f16);
  co_await tl.dot(a, a);
}

int main() {
  const kb::Topology machine = kb::default_topology();
  kb::Context stock{machine};
  kb::Context ours{machine, {.cost_model = std::make_shared<WeightStationary>(machine)}};
  for (kb::Context* ctx : {&stock, &ours}) {
    std::cout << kb::format_ns(ctx->launch_on({0}, "product", product).occupancy[kb::Engine::pe_gemm]) << '\n';
  }
}
