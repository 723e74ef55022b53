#pragma once

#include <atomic>
#include <boost/asio/detail/scheduler.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "kernbench/sim/simulation.hpp"

// Header-only, so that it is compiled against the harness's Boost, whichever one the library was built with.

namespace kernbench {
namespace detail {

class AsioContext : public boost::asio::execution_context, public Attachment {
 public:
  explicit AsioContext(Simulation& sim) : sim_(sim) {}
  ~AsioContext() override {
    thread_ = std::this_thread::get_id();
    closed_ = true;
    shutdown();
    while (!strays_.empty()) std::exchange(strays_, {});
    destroy();
  }

  template <class Function>
  void post(Function function) {
    if (std::this_thread::get_id() != thread_) {
      // Throwing here would end the process, and destroying the handler could touch the simulation.
      const std::scoped_lock lock{mutex_};
      strays_.push_back(std::make_shared<Function>(std::move(function)));
    } else if (!closed_) {
      sim_.spawn(call(std::move(function)));
    }
  }

  void check() override {
    thread_ = std::this_thread::get_id();
    // A timer or socket on this context gives it a scheduler, with a thread that runs on the wall clock.
    const bool wall_clock = boost::asio::has_service<boost::asio::detail::scheduler>(*this);
    const std::scoped_lock lock{mutex_};
    if (!wall_clock && strays_.empty()) return;
    throw Error(
        "the simulation's executor was used from another thread, or by a wall-clock timer or socket; it is "
        "single-threaded, and kernbench::async_wait is the way to wait in simulated time");
  }

 private:
  KERNBENCH_BEGIN_GENERIC_COROUTINES
  template <class Function>
  static Task<> call(Function function) {
    function();
    co_return;
  }
  KERNBENCH_END_GENERIC_COROUTINES

  Simulation& sim_;
  std::atomic<std::thread::id> thread_{std::this_thread::get_id()};
  bool closed_ = false;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> strays_;
};

}  // namespace detail

/// An Asio executor on simulated time: what is posted runs at the current time, after all that is already due.
/// It belongs to the thread that first asked for it or last ran the simulation; `run()` reports use from any other.
class Executor {
 public:
  explicit Executor(Simulation& sim) {
    std::unique_ptr<detail::Attachment>& attachment = sim.attachment();
    if (!attachment) attachment = std::make_unique<detail::AsioContext>(sim);
    context_ = static_cast<detail::AsioContext*>(attachment.get());
  }

  template <class Function>
  void execute(Function function) const {
    context_->post(std::move(function));
  }

  [[nodiscard]] boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) const noexcept {
    return *context_;
  }
  static constexpr auto query(boost::asio::execution::blocking_t /*property*/) noexcept {
    return boost::asio::execution::blocking_t::never;
  }
  [[nodiscard]] Executor require(boost::asio::execution::blocking_t::never_t /*property*/) const { return *this; }

  bool operator==(const Executor&) const noexcept = default;

 private:
  detail::AsioContext* context_;
};

inline Executor executor_of(Simulation& sim) { return Executor{sim}; }

}  // namespace kernbench
