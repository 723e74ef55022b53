#pragma once

#include <algorithm>
#include <optional>

#include "kernbench/base/range.hpp"
#include "kernbench/kernels/attention/problem.hpp"

namespace kernbench::attention {

/// Which keys the query rows of one sequence's jobs see.
class Mask {
 public:
  Mask() = default;
  Mask(const Problem& problem, Index sequence)
      : kv_len_(problem.kv_len(sequence)),
        first_position_(kv_len_ - problem.t_q),
        rows_per_token_(problem.heads_per_job()),
        causal_(problem.causal),
        window_(problem.window) {}

  /// The keys that at least one of `rows` sees.
  [[nodiscard]] Range keys_seen_by(Range rows) const {
    if (rows.count == 0) return {};
    const Index first = window_ ? within(position(rows.first) - *window_ + 1) : 0;
    const Index end = causal_ ? within(position(rows.end() - 1) + 1) : kv_len_;
    return {first, end - first};
  }

  /// With a causal mask, the first row that sees `key`. It may be outside the job's rows.
  [[nodiscard]] std::optional<Index> first_row_seeing(Index key) const {
    return causal_ ? std::optional{first_row_at(key)} : std::nullopt;
  }
  /// With a window, the first row that no longer sees `key`.
  [[nodiscard]] std::optional<Index> first_row_past(Index key) const {
    return window_ ? std::optional{first_row_at(key + *window_)} : std::nullopt;
  }
  /// How far both of those move from one key to the next.
  [[nodiscard]] Index rows_per_key() const { return rows_per_token_; }

 private:
  [[nodiscard]] Index position(Index row) const { return first_position_ + row / rows_per_token_; }
  [[nodiscard]] Index first_row_at(Index position) const { return (position - first_position_) * rows_per_token_; }
  [[nodiscard]] Index within(Index key) const { return std::clamp<Index>(key, 0, kv_len_); }

  Index kv_len_ = 0;
  Index first_position_ = 0;
  Index rows_per_token_ = 1;
  bool causal_ = false;
  std::optional<Index> window_;
};

}  // namespace kernbench::attention
