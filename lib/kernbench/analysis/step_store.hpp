#pragma once

// Internal: not installed.

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "kernbench/ops/step.hpp"

namespace kernbench::detail {

/// Steps packed into about a dozen bytes each. All must be kept: any of them may be the parent of a flow that is
/// still under way. `busy` and `command` are left out.
class StepStore {
 public:
  /// Ids must rise.
  void add(const Step& step);
  /// Unpacks one block at a time, so look ids up in order.
  std::optional<Step> find(StepId id);

 private:
  /// What many Steps have in common. Compared by address, which is quick and at worst stores one twice.
  struct Site {
    SourceLine line;
    std::string_view label;

    bool operator==(const Site& other) const {
      return line.file == other.line.file && line.line == other.line.line && label.data() == other.label.data() &&
             label.size() == other.label.size();
    }
  };
  struct SiteHash {
    std::size_t operator()(const Site& site) const noexcept {
      return std::hash<const void*>{}(site.label.data()) * 31 + static_cast<std::size_t>(site.line.line);
    }
  };
  struct Block {
    StepId first = 0;
    std::vector<std::uint8_t> bytes;
  };

  void unpack(const Block& block);

  std::unordered_map<Site, std::size_t, SiteHash> site_numbers_;
  std::vector<Site> sites_;
  std::vector<Block> blocks_;
  /// Each Step is stored as differences from the one before it in its block.
  StepId last_id_ = 0;
  Time last_end_{};
  std::vector<Step> unpacked_;
};

}  // namespace kernbench::detail
