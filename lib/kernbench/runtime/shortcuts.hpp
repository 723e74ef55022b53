// Internal: not installed.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "kernbench/runtime/extrapolation.hpp"
#include "kernbench/runtime/rig.hpp"

namespace kernbench::detail {

/// Gets each Batch's Result by simulating as little as the Context's options allow: nothing for one that it has seen,
/// one of each set of twins, and for an estimate samples. Whatever it leaves out, the clock moves on by the latency.
class Shortcuts {
 public:
  Shortcuts(const Rig::Setting& setting, Rig& rig) : setting_(setting), rig_(rig) {}

  Result run(Batch& batch);
  /// For when something that keys leave out has changed.
  void forget() { known_.clear(); }

  Duration foreseen{};

 private:
  struct Known {
    Result result;
    /// Of the key's tensors, as `hbm_read_by_tensor` has them.
    std::vector<std::string> names;
  };

  [[nodiscard]] std::optional<Result> recall(const Key& key) const;
  void remember(const Key& key, const Result& result);
  Result simulate(Batch& batch, bool reusing, bool& left_credits);
  /// On fresh Rigs. Empty if `twins` prove not to be such.
  std::optional<Result> run_apart(Batch& batch, const TwinSets* twins, bool samples, bool& left_credits) const;
  Sample sample(Batch& batch, const TwinSets* twins, const std::optional<Cuts>& cuts, bool& left_credits) const;

  Rig::Setting setting_;
  Rig& rig_;
  std::unordered_map<std::string, Known> known_;
};

}  // namespace kernbench::detail
