#pragma once

#include <string_view>

#include "kernbench/base/units.hpp"

namespace kernbench {

/// The cores that this process may run on.
Index host_cores();

/// Call before allocating values: throws InputError, pointing to `--timing-only`, if `bytes` for `what` are more
/// than the host has.
void require_host_memory(double bytes, std::string_view what);

}  // namespace kernbench
