#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>

namespace kernbench {

/// A file that appears whole or not at all: it is written under a hidden name beside its own, and renamed by `commit`.
/// Devices and pipes are written directly.
class OutputFile {
 public:
  /// Throws InputError if `path` cannot be written.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Without a commit, leaves the path as it was.
  ~OutputFile();

  [[nodiscard]] std::ostream& stream();

  /// Throws Error if any write failed, as on a full disk. A file that is not `durable` may be cut short by a power
  /// failure, and costs no wait for the disk.
  void commit(bool durable = true);

  /// For a process about to die of a signal: removes every uncommitted file. Any later use of this class blocks.
  static void abandon_all();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kernbench
