#pragma once
// Internal: not installed.

#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "kernbench/ccl/agreement.hpp"
#include "kernbench/ccl/algorithm.hpp"
#include "kernbench/ops/observer.hpp"

namespace kernbench::ccl::detail {

/// What a group and its subgroups have in common.
struct GroupSetup {
  Context& context;
  Channel channel;
  Settings settings;
  Algorithm algorithm;
};

/// What a Group points to. The Context owns it. Rings, trees and subgroups are made once for all ranks, when first
/// asked for.
class GroupState : public Observer {
 public:
  GroupState(std::shared_ptr<const GroupSetup> setup, std::vector<PeId> pes);

  [[nodiscard]] const GroupSetup& setup() const { return *setup_; }
  [[nodiscard]] const std::vector<PeId>& pes() const { return pes_; }
  /// Negative for a stranger.
  [[nodiscard]] Index find_rank(PeId pe) const;

  Index ring_rank(Index rank, Index steps);
  const std::vector<TreeNode>& tree(TreeShape shape, Index root);
  /// The ranks that share `rank`'s cube or SIP, and those that have its place in theirs.
  GroupState& within(Level level, Index rank) { return *split(level).within[rank]; }
  GroupState& across(Level level, Index rank) { return *split(level).across[rank]; }

  Agreement& agreement() { return agreement_; }
  void on_launch_begin(std::string_view /*kernel*/, Time /*now*/) override { agreement_.reset(); }
  void on_launch_end(Time now, StepId /*last*/) override { agreement_.require_all_arrived(now); }
  void on_deadlock(Time now) override { agreement_.require_all_arrived(now); }

 private:
  struct Subgroups {
    std::vector<GroupState*> within;
    std::vector<GroupState*> across;
  };

  const Subgroups& split(Level level);
  /// Each rank's subgroup, of the ranks that have its key.
  std::vector<GroupState*> partition(const std::vector<Index>& keys);

  std::shared_ptr<const GroupSetup> setup_;
  std::vector<PeId> pes_;
  std::unordered_map<PeId, Index> rank_of_pe_;
  std::vector<Index> ring_;
  std::vector<Index> place_in_ring_;
  std::map<std::pair<TreeShape, Index>, std::vector<TreeNode>> trees_;
  std::map<Level, Subgroups> splits_;
  std::vector<std::unique_ptr<GroupState>> subgroups_;
  Agreement agreement_;
};

/// This PE's rank. Throws Fault unless `group` is of this Context and has this PE.
Index own_rank(TLContext& tl, Group group, std::string_view operation, SourceLine line);

/// Throws Fault unless `root` is a rank.
void require_root(Group group, Index root, std::string_view operation, SourceLine line);

/// One rank's stay in one call. It begins by checking the call against the other ranks'.
class Visit {
 public:
  Visit(Group group, Index rank, const Signature& signature, SourceLine line)
      : agreement_(group.state().agreement()), rank_(rank) {
    agreement_.enter(rank, signature, line);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { agreement_.leave(rank_); }

 private:
  Agreement& agreement_;
  Index rank_;
};

}  // namespace kernbench::ccl::detail
