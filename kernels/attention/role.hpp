#pragma once

#include <vector>

#include "kernbench/ccl/group.hpp"
#include "kernbench/kernels/attention/mask.hpp"
#include "kernbench/kernels/attention/plan.hpp"

namespace kernbench::attention {

/// The Q tiles that a rank keeps at once, and the keys that go by for them.
struct Block {
  Index turn = 0;
  /// The rounds of the QueryDeal that gave its tiles.
  Range rounds{};
  Mask mask{};
  /// The keys that any rank of the ring needs for its tiles of these rounds.
  Range keys{};
  /// How many KV tiles go by. Each rank of a ring loads a tile, all those go round, and each loads its next.
  Index kv_tiles = 0;
};

/// One rank's part in a launch.
struct Role {
  const Plan* plan = nullptr;
  Seat seat{};
  /// Null where the scheme has none, or it would have one rank.
  ccl::Group ring{};
  ccl::Group reduction{};
  /// 1 or -1.
  Index ring_direction = 1;
  /// Whose keys it holds after each step round the ring, starting with its own.
  std::vector<Seat> key_owners{};

  /// Over all its turns. Every rank of a group has the same number.
  [[nodiscard]] Index blocks() const;
  [[nodiscard]] Block block(Index index) const;
};

/// One for each PE that works, in rising order of PE, with its ring and reduction wired. `plan` must outlive them.
std::vector<Role> assign_roles(Context& ctx, const Plan& plan);

}  // namespace kernbench::attention
