#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "kernbench/base/units.hpp"
#include "kernbench/config/document.hpp"

namespace kernbench {

/// What a document may cost. The defaults suit settings written by hand.
struct DocumentLimits {
  Bytes bytes = 1 * mib;
  /// Held at once, with aliases expanded. A node takes about 120 bytes.
  Index nodes = 100'000;
  Index depth = 32;
};

/// For files that programs write, such as results and lists of transfers.
inline constexpr DocumentLimits large_document{.bytes = 1 * gib, .nodes = 8'000'000};

/// Reads JSON if the name ends in `.json`, and otherwise YAML, with aliases and `<<` merges resolved. Throws
/// InputError, with file, line and column, for a file that cannot be read or is empty, bad syntax, a
/// repeated key, a second document or a limit passed.
Document read_document(const std::filesystem::path& file, DocumentLimits limits = {});

/// The same for text in memory, which gives null if it is empty. `name` stands for the file's name, in messages and in
/// the choice of JSON or YAML. With an empty name, messages give no place.
Document parse_document(std::string_view text, std::string name, DocumentLimits limits = {});

using EntryVisitor = std::function<void(const Document& entry)>;

/// Reads a file that is one list, of any length, in constant memory: each entry is handed over and dropped.
/// An empty file is an empty list. Throws as `read_document` does, and if the file is something other than a list.
void read_list(const std::filesystem::path& file, const EntryVisitor& visit);

}  // namespace kernbench
