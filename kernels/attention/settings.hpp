#pragma once

#include <cstdint>
#include <optional>

#include "kernbench/ccl/layout.hpp"
#include "kernbench/kernels/attention/problem.hpp"

namespace kernbench::attention {

/// How the cubes of a group, or the PEs of a cube, share a job.
enum class Sharing : std::uint8_t {
  /// Each holds all the keys and takes a part of the query rows.
  split_queries,
  /// Each holds a part of the keys and of the query rows, and the keys go round a ring.
  ring,
  /// The keys go round a ring, but each takes all the query rows.
  ring_all_queries,
  /// Each folds its own part of the keys into all the query rows, and their states are merged.
  reduce,
  /// Each holds everything and does everything.
  repeat,
  /// Each holds all the keys, and only the first works.
  first_only,
};

constexpr bool rotates(Sharing sharing) { return sharing == Sharing::ring || sharing == Sharing::ring_all_queries; }
constexpr bool splits_keys(Sharing sharing) { return rotates(sharing) || sharing == Sharing::reduce; }
constexpr bool splits_queries(Sharing sharing) { return sharing == Sharing::split_queries || sharing == Sharing::ring; }

/// A way to spread attention over a group. At most one of its levels is a ring.
struct Scheme {
  Sharing cubes = Sharing::ring;
  Sharing pes = Sharing::split_queries;
  /// Of ranks with the same query rows, all end with the answer and write a copy. Otherwise the first alone does.
  bool all_write = false;

  [[nodiscard]] constexpr bool reduces() const { return cubes == Sharing::reduce || pes == Sharing::reduce; }
  bool operator==(const Scheme&) const = default;
};

/// The four cases of the prefill study.
namespace prefill {
inline constexpr Scheme cube_sp_pe_tp{Sharing::ring, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_tp{Sharing::first_only, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_sp{Sharing::repeat, Sharing::reduce};
inline constexpr Scheme cube_sp_pe_sp{Sharing::ring, Sharing::reduce};
}  // namespace prefill

/// The same four placements of the keys, with too few query rows to be worth a ring.
namespace decode {
inline constexpr Scheme cube_sp_pe_tp{Sharing::reduce, Sharing::split_queries};
inline constexpr Scheme cube_repl_pe_tp = prefill::cube_repl_pe_tp;
inline constexpr Scheme cube_repl_pe_sp = prefill::cube_repl_pe_sp;
inline constexpr Scheme cube_sp_pe_sp{Sharing::reduce, Sharing::reduce};
}  // namespace decode

struct Settings {
  Problem problem{};
  Scheme scheme{};
  /// A group is the first `pes` PEs of `cubes` consecutive cubes, and works on one job at a time. Groups spread over
  /// the machine, and take turns when there are more jobs than places for them.
  Index cubes = 8;
  Index pes = 8;
  ccl::TreeShape reduce = ccl::TreeShape::chain;
  /// Query rows and keys in a tile. By default 64 rows, and as many keys as fit scratch and run well.
  std::optional<Index> tile_q{};
  std::optional<Index> tile_kv{};
  /// False takes out the scratch scope round each fold, to show the ceiling on context length that it removes.
  bool scratch_scopes = true;
};

}  // namespace kernbench::attention
