#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernbench {

/// "unknown key 'latncy_ns'; did you mean 'latency_ns'? Known: bandwidth_gb_s, latency_ns".
/// `kind` is what was looked for. The suggestion appears only when a known name is close.
std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

/// ASCII only.
std::string lower_case(std::string_view text);

}  // namespace kernbench
