#pragma once

#include <string_view>

namespace kernbench {

/// A test holds it equal to the version in the top meson.build.
inline constexpr std::string_view library_version = "0.1.0";

}  // namespace kernbench
