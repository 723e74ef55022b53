#include "kernbench/data/batch_runner.hpp"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <utility>

namespace kernbench::detail {

struct BatchRunner::Pool {
  explicit Pool(Index size) : threads(static_cast<std::size_t>(size)) {}

  boost::asio::thread_pool threads;
};

BatchRunner::BatchRunner(Index threads, const Numerics& numerics)
    : helpers_(threads - 1), numerics_(&numerics), own_interpreter_(numerics) {}

BatchRunner::~BatchRunner() {
  finish();
  pool_.reset();
}

void BatchRunner::start(Batch& batch) {
  finish();
  Index wanted = 0;
  {
    const std::lock_guard lock(mutex_);
    ops_before_ += batch_.entries.size();
    std::swap(batch_, batch);
    unfinished_ = batch_.jobs.size();
    for (auto job = static_cast<Batch::Id>(unfinished_); job-- > 0;) {
      if (batch_.jobs[job].waiting == 0) ready_.push_back(job);
    }
    // The owner is about to wait for a batch that is not full, and so takes one PE's share itself.
    wanted = std::max<Index>(0, std::min(helpers_, batch_.pe_count() - (batch_.full() ? 0 : 1)) - helpers_called_);
    helpers_called_ += wanted;
  }
  batch.clear();
  changed_.notify_all();

  if (wanted > 0 && !pool_) pool_ = std::make_unique<Pool>(helpers_);
  for (Index i = 0; i < wanted; ++i) {
    boost::asio::post(pool_->threads, [this] {
      Interpreter interpreter(*numerics_);
      work(interpreter);
    });
  }
}

void BatchRunner::finish() { work(own_interpreter_); }

std::exception_ptr BatchRunner::take_failure() {
  const std::lock_guard lock(mutex_);
  return std::exchange(failure_, nullptr);
}

void BatchRunner::work(Interpreter& interpreter) {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return !ready_.empty() || unfinished_ == 0; });
    if (ready_.empty()) break;
    const Batch::Job job = batch_.jobs[ready_.back()];
    ready_.pop_back();
    if (!ready_.empty()) changed_.notify_one();

    lock.unlock();
    run(job, interpreter);
    lock.lock();

    for (Batch::Id edge = job.first_edge; edge != Batch::none; edge = batch_.edges[edge].next) {
      release(batch_.edges[edge].job);
    }
    if (job.sequel != Batch::none) release(job.sequel);
    if (--unfinished_ == 0) changed_.notify_all();
  }
  if (&interpreter != &own_interpreter_) --helpers_called_;
}

void BatchRunner::release(Batch::Id job) {
  if (--batch_.jobs[job].waiting == 0) ready_.push_back(job);
}

void BatchRunner::run(const Batch::Job& job, Interpreter& interpreter) {
  for (Batch::Id entry = job.first_entry; entry != Batch::none; entry = batch_.entries[entry].next) {
    BoundOp& bound = batch_.entries[entry].bound;
    try {
      interpreter.apply(bound);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_ || ops_before_ + entry < failed_op_) {
        failure_ = std::current_exception();
        failed_op_ = ops_before_ + entry;
      }
    }
    bound.payload.reset();
  }
}

}  // namespace kernbench::detail
