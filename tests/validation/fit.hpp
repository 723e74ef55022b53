#pragma once

#include <string>
#include <vector>

#include "validation/evidence.hpp"

namespace kernbench::validation {

/// The overrides of the preset that give the least mean error on `measurements`, to three digits. It is a local search
/// that starts from the preset's own values.
std::vector<std::string> fit(const Evidence& evidence, const std::vector<Measurement>& measurements);

}  // namespace kernbench::validation
