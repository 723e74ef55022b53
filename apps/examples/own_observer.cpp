// An observer of our own, which prints each operation as it finishes.
#include <iostream>
#include <kernbench/kernbench.hpp>

namespace kb = kernbench;

struct Printer : kb::Observer {
  void on_op(const kb::Op& op) override {
    std::cout << kb::label_of(op) << " of " << op.bytes() << " bytes ended at " << kb::format_ns(op.end) << '\n';
  }
};

kb::Task<> square(kb::TLContext& tl, kb::TensorRef x) {
  const kb::Tile values = co_await tl.load(x);
  co_await tl.mul(values, values, values);
  co_await tl.store(x, values);
}

int main() {
  Printer printer;
  kb::Context ctx{kb::default_topology()};
  ctx.observe(printer);
  ctx.launch("square", square, ctx.random({16, 16}, kb::DType::f32, 1, kb::DPPolicy{}));
}
