#pragma once

#include <string>

#include "kernbench/base/source_line.hpp"

namespace kernbench::test {

/// The line `lines` below the caller's, as messages spell it.
inline std::string line_below(int lines, SourceLine here = {}) { return to_string({here.file, here.line + lines}); }

}  // namespace kernbench::test
