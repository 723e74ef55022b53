#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kernbench {

// Digests are 16 hexadecimal digits. They tell apart things that differ by accident, not by an attacker's design.

std::string text_digest(std::string_view text);
/// Of the contents. Throws InputError.
std::string file_digest(const std::filesystem::path& file);

/// Of this program's executable.
const std::string& program_digest();
/// Of the executable, and of the shared libraries that it had loaded at the first call.
const std::string& build_digest();

}  // namespace kernbench
