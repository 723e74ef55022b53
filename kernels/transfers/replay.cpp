#include <map>

#include "kernbench/kernels/transfers/transfers.hpp"
#include "kernbench/sim/asio.hpp"
#include "kernbench/sim/resource.hpp"

namespace kernbench {
namespace {

namespace asio = boost::asio;

class Replayer {
 public:
  Replayer(Context& context, const std::vector<TimedTransfer>& entries)
      : context_(context),
        sim_(context.simulation()),
        entries_(entries),
        launch_(context.now()),
        done_(entries.size()),
        left_(entries.size()),
        finished_(sim_, 0) {}

  Task<> run() {
    std::map<PeId, std::vector<std::size_t>> by_pe;
    for (std::size_t i = 0; i < entries_.size(); ++i) by_pe[entries_[i].transfer.pe].push_back(i);
    for (auto& own : by_pe) {
      asio::co_spawn(executor_of(sim_), issue(std::move(own.second)), [this](const std::exception_ptr& error) {
        if (error) sim_.fail(error);
      });
    }
    if (left_ > 0) co_await finished_.acquire();
  }

  std::vector<Duration> take_times() { return std::move(done_); }

 private:
  asio::awaitable<void> issue(std::vector<std::size_t> own) {
    for (const std::size_t i : own) {
      const Duration early = launch_ + entries_[i].at - sim_.now();
      if (early > Duration::zero()) co_await async_wait(sim_, early, asio::use_awaitable);
      async_run(sim_, context_.transfer(entries_[i].transfer),
                [this, i](const std::exception_ptr& error) { complete(i, error); });
    }
  }

  void complete(std::size_t entry, const std::exception_ptr& error) {
    if (error) sim_.fail(error);
    done_[entry] = sim_.now() - launch_;
    if (--left_ == 0) finished_.release();
  }

  Context& context_;
  Simulation& sim_;
  const std::vector<TimedTransfer>& entries_;
  Time launch_;
  std::vector<Duration> done_;
  std::size_t left_;
  Resource finished_;
};

}  // namespace

Replay replay_transfers(Context& context, const std::vector<TimedTransfer>& entries) {
  Replayer replayer{context, entries};
  Result result = context.run("transfers", replayer.run());
  return {std::move(result), replayer.take_times()};
}

}  // namespace kernbench
