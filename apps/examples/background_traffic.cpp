// An Asio coroutine of our own that competes with a kernel for PE 0's HBM slice.
#include <iostream>
#include <kernbench/kernbench.hpp>
#include <kernbench/sim/asio.hpp>

namespace asio = boost::asio;
namespace kb = kernbench;

asio::awaitable<void> keep_reading(kb::Context& ctx) {
  kb::Simulation& sim = ctx.simulation();
  for (;;) {
    co_await kb::async_run(sim, ctx.transfer({.pe = 1, .slice = 0, .bytes = 64 * kb::kib}), asio::use_awaitable);
    co_await kb::async_wait(sim, std::chrono::nanoseconds{500}, asio::use_awaitable);
  }
}

kb::Task<> load_all(kb::TLContext& tl, kb::TensorRef x) { co_await tl.load(x); }

int main() {
  kb::Context ctx{kb::default_topology()};
  const kb::Tensor x = ctx.zeros({512, 512}, kb::DType::f32, kb::DPPolicy{});
  std::cout << "alone: " << kb::format_ns(ctx.launch("load", load_all, x).latency) << '\n';

  asio::co_spawn(kb::executor_of(ctx.simulation()), keep_reading(ctx), [&ctx](const std::exception_ptr& error) {
    if (error) ctx.simulation().fail(error);
  });
  std::cout << "with traffic: " << kb::format_ns(ctx.launch("load", load_all, x).latency) << '\n';
}
