#include "kernbench/data/reference_math.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "kernbench/base/helper_threads.hpp"
#include "kernbench/base/interrupt.hpp"
#include "kernbench/data/buffer.hpp"
#include "kernbench/data/numerics.hpp"

namespace kernbench {

void multiply_f64(const double* a, const double* b, double* out, Index m, Index n, Index k, bool transpose_b,
                  bool accumulate) {
  if (k == 0 && !accumulate) std::fill_n(out, m * n, 0.0);
  if (m == 0 || n == 0 || k == 0) return;
  const auto multiply = detail::numerics_for(default_instruction_set()).multiply_doubles;
  const detail::Doubles left{a, m, k, k, 1};
  const detail::Doubles right{b, k, n, transpose_b ? 1 : n, transpose_b ? k : 1};
  detail::Buffer panels;
  auto* const workspace = panels.room_for<double>(detail::product_workspace);

  // The vector code writes whole vectors, so the last few columns go through a padded copy.
  const Index whole = n / detail::max_lanes * detail::max_lanes;
  if (whole > 0) multiply(left, right.block(0, k, 0, whole), out, n, accumulate, workspace);
  if (whole == n) return;
  std::vector<double> padded(static_cast<std::size_t>(m * detail::max_lanes));
  multiply(left, right.block(0, k, whole, n - whole), padded.data(), detail::max_lanes, false, workspace);
  for (Index row = 0; row < m; ++row) {
    const double* const sums = padded.data() + row * detail::max_lanes;
    double* const target = out + row * n + whole;
    for (Index col = 0; col < n - whole; ++col) target[col] = sums[col] + (accumulate ? target[col] : 0);
  }
}

void exp_f64(double* values, Index count) {
  const auto exp = detail::numerics_for(default_instruction_set()).exp_doubles;
  const Index whole = count / detail::max_lanes * detail::max_lanes;
  exp(values, whole);
  std::array<double, detail::max_lanes> rest{};
  std::copy(values + whole, values + count, rest.begin());
  exp(rest.data(), detail::max_lanes);
  std::copy_n(rest.begin(), count - whole, values + whole);
}

void parallel_for(Index count, Index threads, const std::function<void(Index)>& body) {
  std::atomic<Index> next = 0;
  std::mutex mutex;
  Index failed_at = count;
  std::exception_ptr failure;
  Interrupter* const interrupter = InterruptScope::current();
  const auto work = [&] {
    const InterruptScope scope{interrupter};
    for (Index i = next++; i < count; i = next++) {
      try {
        throw_if_interrupted();
        body(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (i < failed_at) failure = std::current_exception();
        failed_at = std::min(failed_at, i);
      }
    }
  };
  {
    detail::HelperThreads helpers;
    helpers.grow_to(std::min(threads, count) - 1, work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kernbench
