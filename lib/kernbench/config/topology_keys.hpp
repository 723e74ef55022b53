// Internal: not installed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kernbench/config/scalar.hpp"
#include "kernbench/config/topology.hpp"

namespace kernbench::detail {

/// One key of the machine, bound to its field in some Topology.
struct BoundKey {
  std::string_view path;
  std::variant<Index*, double*, bool*, std::string*, SystemNetwork*, CubeNetwork*, HbmAttachment*, Compute*,
               std::optional<double>*, std::optional<bool>*, std::vector<Index>*, std::vector<MemoryConfig>*,
               std::vector<LinkChange>*>
      field;
  /// Of a number.
  Bounds bounds{};
  /// Empty for the lists and their keys, which `topology_keys` leaves out.
  std::string_view meaning{};
};

/// Reading, checking, writing and describing a topology all go through these tables.
std::vector<BoundKey> keys_of(Topology& topology);
std::vector<BoundKey> keys_of(MemoryConfig& memory);
std::vector<BoundKey> keys_of(LinkChange& link);

/// Throws InputError for too many memories, or a name that is not allowed or is taken.
void require_memory_names(const std::vector<MemoryConfig>& memories);

/// In the order of the enumerators.
inline std::vector<std::string> spellings(SystemNetwork /*type*/) { return {"ring", "torus", "switch"}; }
inline std::vector<std::string> spellings(CubeNetwork /*type*/) { return {"mesh", "one_way_torus"}; }
inline std::vector<std::string> spellings(HbmAttachment /*type*/) { return {"router", "pe"}; }
inline std::vector<std::string> spellings(Compute /*type*/) { return {"modelled", "none"}; }

}  // namespace kernbench::detail
