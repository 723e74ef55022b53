#include "kernbench/hardware/environment.hpp"

namespace kernbench::detail {

Duration Environment::draw_jitter() {
  const Index draw = jitter->below(16);
  return draw < 8 ? Duration{} : Duration{jitter->below(draw == 15 ? 2'000'000 : 8'000)};
}

void Environment::report_wait(const Op& op, const Latency& latency, std::optional<Engine> busy) const {
  Step record{.start = sim.now() - latency.total, .time = latency.parts, .latency = true, .busy = busy};
  reporter.step(op, record);
}

void Environment::Stream::open_record() {
  record_ = env_->reporter.open_step();
  record_->busy = engine_of(op_->type);
  track_limits(*record_);
}

}  // namespace kernbench::detail
