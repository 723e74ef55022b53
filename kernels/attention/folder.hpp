#pragma once

#include <array>
#include <optional>

#include "kernbench/kernels/attention/dealing.hpp"
#include "kernbench/kernels/attention/mask.hpp"
#include "kernbench/kernels/attention/settings.hpp"
#include "kernbench/kernels/attention/state.hpp"

namespace kernbench::attention {

/// Consecutive query rows of a job, in scratch or on their way there.
struct QueryTile {
  Range rows{};
  Tile q{};
  State state{};
  Pending<> loaded{};
  /// The last product that was added to `state.o`. Until the first, it is null and `state` holds nothing.
  Pending<> accumulated{};
};

/// Keys and their values, in scratch or on their way there. Row 0 of each buffer is the stripe's `keys.first`.
struct KvTile {
  Stripe stripe{};
  Range keys{};
  Tile k{};
  Tile v{};
  Pending<> k_arrived{};
  Pending<> v_arrived{};
  /// The last product that reads the buffers, once its fold has been completed.
  Pending<> used{};
};

/// Folds KV tiles into Q tiles' states: S = Q K^T, an online softmax step that gives P, and O += P V.
///
/// It is a software pipeline. `fold` starts one fold and completes the one before, so that the GEMM array works on the
/// next S and the last P V while the math engine takes the softmax.
class Folder {
 public:
  /// Allocates its buffers, for tiles of at most this many rows and keys.
  Folder(TLContext& tl, const Settings& settings, Index rows, Index keys);

  /// The keys of `kv` that `mask` lets any of `queries` see, counted from its first. No others need folding.
  [[nodiscard]] static Range visible_keys(const Mask& mask, const QueryTile& queries, const KvTile& kv);

  /// `keys` is what `visible_keys` gave, and not empty. Both tiles must stay until the fold is completed.
  Task<> fold(const Mask& mask, QueryTile& queries, KvTile& kv, Range keys);
  /// Completes the last fold. Its last product may still be under way; see `QueryTile::accumulated`.
  Task<> drain();

 private:
  struct Fold {
    Mask mask;
    QueryTile* queries = nullptr;
    KvTile* kv = nullptr;
    Range keys;

    [[nodiscard]] Tile within(const Tile& buffer) const {
      return buffer.rows(0, queries->rows.count).cols(0, keys.count);
    }
  };

  Task<> advance(std::optional<Fold> next);
  Task<> start_scores(const std::optional<Fold>& fold);
  Task<> hide_masked(const Fold& fold, Tile scores);
  Task<> hide_edge(Tile scores, Index edge, Index slope, bool above);
  Task<> accumulate(const Fold& fold, Tile exponents, Tile m);
  // Plain functions, so that a product's options take no room in a coroutine's frame.
  Pending<Tile> multiply_keys(const Fold& fold);
  Pending<Tile> multiply_values(const Fold& fold, const Tile& weights);

  TLContext& tl_;
  const Settings& settings_;
  /// Takes raw scores, or with a softcap their tanh, to units of log 2.
  double gain_;
  Tile score_buffer_;
  std::array<Tile, 2> weight_buffers_;
  /// 0, 1, 2 and so on, for masks.
  Pending<Tile> counting_;

  std::optional<Fold> started_;
  Pending<Tile> scores_;
  Pending<> product_;
};

}  // namespace kernbench::attention
