#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernbench/config/document.hpp"

namespace kernbench {

/// Finished rows in a folder, one file each, under a key and the version of the code.
/// Threads and processes may share the folder.
class PointStore {
 public:
  /// An empty `version` is this program's build.
  explicit PointStore(std::filesystem::path folder, const std::string& version = {});

  /// Throws InputError unless the folder can be made and written.
  void create() const;

  /// Empty if the file is missing, damaged or another key's.
  [[nodiscard]] std::optional<Document> find(const std::string& key) const;
  /// `key` and `row_json` are one line each. Throws Error, as on a full disk.
  void put(const std::string& key, const std::string& row_json) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(const std::string& heading) const;

  std::filesystem::path folder_;
  std::string version_digest_;
};

}  // namespace kernbench
