#pragma once

#include <string>

#include "kernbench/config/topology.hpp"

namespace kernbench::ccl {

/// How a Group runs its collectives.
struct Settings {
  /// A name in the Group's registry.
  std::string algorithm = "ring";
  /// The largest message. 0 takes one IPCQ slot, or 1/32 of scratch if that is less.
  Index chunk_kib = 0;
  /// Chunks that a rank keeps on their way at once.
  Index window = 2;
};

}  // namespace kernbench::ccl
