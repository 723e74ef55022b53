#pragma once

#include <optional>
#include <vector>

#include "kernbench/base/dtype.hpp"

namespace kernbench::attention {

/// What one attention layer computes, whatever runs it. Query head `h` uses KV head `h / (h_q / h_kv)`.
struct Problem {
  Index batch = 1;
  /// Query tokens, and the keys that the cache has room for, in each sequence.
  Index t_q = 4096;
  Index s_kv = 4096;
  Index h_q = 8;
  Index h_kv = 1;
  Index d_head = 128;
  /// The head size of V and of the output, if it is not `d_head`.
  std::optional<Index> d_v{};
  /// f16, bf16 or f32.
  DType dtype = DType::f16;

  /// The valid keys of each sequence; empty means all `s_kv`. The others are never read.
  std::vector<Index> kv_lens{};
  /// Scores are scaled (by default by `1 / sqrt(d_head)`), then capped to `softcap * tanh(score / softcap)`, and then
  /// masked.
  std::optional<double> scale{};
  std::optional<double> softcap{};
  /// Query `i` sits at `p = i + kv_len - t_q`. `causal` hides keys `j > p`, and `window` hides `j <= p - window`.
  /// A query that sees no key gives zeros.
  bool causal = false;
  std::optional<Index> window{};

  /// A job is one KV head of one sequence. They are numbered sequence after sequence.
  [[nodiscard]] Index jobs() const { return batch * h_kv; }
  [[nodiscard]] Index heads_per_job() const { return h_q / h_kv; }
  /// A job's query rows: token after token, and within a token head after head.
  [[nodiscard]] Index query_rows() const { return t_q * heads_per_job(); }

  [[nodiscard]] Index value_size() const { return d_v.value_or(d_head); }
  [[nodiscard]] Index kv_len(Index sequence) const;
  [[nodiscard]] double score_scale() const;
};

/// Throws InputError, naming the bench parameter, for a problem that makes no sense or is past the limits.
void validate(const Problem& problem);

/// What no kernel can avoid: only visible keys and query-key pairs count.
struct Work {
  double flops = 0;
  /// Reading Q, K and V and writing the output, once each.
  double bytes = 0;
};

Work useful_work(const Problem& problem);

}  // namespace kernbench::attention
