#pragma once

#include "kernbench/sim/task.hpp"

namespace kernbench {
class TLContext;
}

namespace kernbench::attention {

/// How the cubes of a group, or the PEs of a cube, share a job.
struct Sharing {
  /// Whether each holds a part of the keys, and of the queries, or all of them.
  bool splits_keys = false;
  bool splits_queries = false;
  /// Whether they are wired as a ring, and for merging their states.
  bool rotates = false;
  bool merges = false;
  /// Whether all but the first stand idle.
  bool idles = false;
  /// Whether a cube's PEs hold the tensors split by tokens, and trade those for heads before the kernel and back after.
  bool trades = false;

  /// A ring that merges has its queries go round, and any other its keys.
  [[nodiscard]] constexpr bool passes_queries() const { return rotates && merges; }
  bool operator==(const Sharing&) const = default;

  static const Sharing split_queries, ring, ring_all_queries, ring_and_merge, reduce, repeat, first_only,
      tokens_for_heads;
};

inline constexpr Sharing Sharing::split_queries{.splits_queries = true};
inline constexpr Sharing Sharing::ring{.splits_keys = true, .splits_queries = true, .rotates = true};
inline constexpr Sharing Sharing::ring_all_queries{.splits_keys = true, .rotates = true};
inline constexpr Sharing Sharing::ring_and_merge{
    .splits_keys = true, .splits_queries = true, .rotates = true, .merges = true};
inline constexpr Sharing Sharing::reduce{.splits_keys = true, .merges = true};
inline constexpr Sharing Sharing::repeat{};
inline constexpr Sharing Sharing::first_only{.idles = true};
inline constexpr Sharing Sharing::tokens_for_heads{.splits_queries = true, .trades = true};

struct Rank;

// The kernels, in shardings.cpp.

/// Each rank folds the keys that it holds.
Task<> keep_keys(TLContext& tl, const Rank& rank);
/// The keys go round the ring, if there is one, and the queries stay.
Task<> pass_keys(TLContext& tl, const Rank& rank);
/// The queries go round the ring, the keys stay, and the states are merged back to the queries' owner.
Task<> pass_queries(TLContext& tl, const Rank& rank);

/// A way to spread attention over a group. At most one of its levels is a ring.
struct Scheme {
  Sharing cubes = Sharing::ring;
  Sharing pes = Sharing::split_queries;
  /// Of ranks with the same query rows, all end with the answer and write a copy. Otherwise the first alone does.
  bool all_write = false;
  Task<> (*kernel)(TLContext& tl, const Rank& rank) = pass_keys;

  [[nodiscard]] constexpr bool reduces() const { return cubes.merges || pes.merges; }
  bool operator==(const Scheme&) const = default;
};

/// Throws InputError for two rings, and where a stock kernel would not bring every query to each key once.
void validate(const Scheme& scheme);

/// The four cases of the prefill study.
namespace prefill {
inline constexpr Scheme cube_sp_pe_tp{Sharing::ring, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_tp{Sharing::first_only, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_sp{Sharing::repeat, Sharing::reduce};
inline constexpr Scheme cube_sp_pe_sp{Sharing::ring, Sharing::reduce};
/// And an all-to-all inside each cube, in place of the copies of case 1.
inline constexpr Scheme ulysses{Sharing::ring, Sharing::tokens_for_heads};
}  // namespace prefill

/// The same four placements of the keys, with too few query rows to be worth a ring.
namespace decode {
inline constexpr Scheme cube_sp_pe_tp{Sharing::reduce, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_tp = prefill::cube_repl_pe_tp;
inline constexpr Scheme cube_repl_pe_sp = prefill::cube_repl_pe_sp;
inline constexpr Scheme cube_sp_pe_sp{Sharing::reduce, Sharing::reduce};
inline constexpr Scheme ulysses{Sharing::reduce, Sharing::tokens_for_heads};
}  // namespace decode

inline constexpr Scheme replicated{Sharing::split_queries, Sharing::split_queries, false, keep_keys};
inline constexpr Scheme pass_q{Sharing::ring_and_merge, Sharing::split_queries, false, pass_queries};

}  // namespace kernbench::attention
