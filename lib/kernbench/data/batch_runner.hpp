// Internal: not installed.
#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "kernbench/data/batch.hpp"

namespace kernbench::detail {

/// Runs one Batch at a time, on a pool of `threads - 1` and on the owner's thread whenever that waits.
class BatchRunner {
 public:
  BatchRunner(Index threads, const Numerics& numerics);
  BatchRunner(const BatchRunner&) = delete;
  BatchRunner& operator=(const BatchRunner&) = delete;
  ~BatchRunner();

  /// Finishes the batch under way, and starts on the contents of `batch`, which is left empty.
  void start(Batch& batch);
  /// Computes until the batch under way has taken effect.
  void finish();
  /// After `finish`: what the earliest Op to fail threw, if any did. All other Ops have taken effect.
  std::exception_ptr take_failure();

 private:
  /// Runs jobs until the batch has none left.
  void work(Interpreter& interpreter);
  void run(const Batch::Job& job, Interpreter& interpreter);
  void release(Batch::Id job);

  struct Pool;

  Index helpers_;
  const Numerics* numerics_;
  Interpreter own_interpreter_;
  /// Made when first needed.
  std::unique_ptr<Pool> pool_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Batch batch_;
  /// A stack, so that a thread stays with the PE whose tiles it has in its cache.
  std::vector<Batch::Id> ready_;
  std::size_t unfinished_ = 0;
  Index helpers_called_ = 0;
  /// Ops in the batches before this one.
  std::size_t ops_before_ = 0;
  std::exception_ptr failure_;
  std::size_t failed_op_ = 0;
};

}  // namespace kernbench::detail
