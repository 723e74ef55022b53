#pragma once
// Internal: not installed.

#include <optional>
#include <ostream>
#include <string>

#include "kernbench/study/output_file.hpp"

namespace kernbench::cli {

/// Where `--json` sends the result: nowhere, to a file, or to standard output in place of the text.
class JsonTarget {
 public:
  /// Throws InputError if the file cannot be written.
  JsonTarget(const std::string& path, std::ostream& standard_output)
      : standard_output_(path == "-" ? &standard_output : nullptr) {
    if (!path.empty() && path != "-") file_.emplace(path);
  }

  [[nodiscard]] bool replaces_text() const { return standard_output_ != nullptr; }

  /// Calls `writer` with the stream, if there is one.
  template <class Writer>
  void write(const Writer& writer) {
    if (standard_output_ != nullptr) writer(*standard_output_);
    if (!file_) return;
    writer(file_->stream());
    file_->commit();
  }

 private:
  std::ostream* standard_output_;
  std::optional<OutputFile> file_;
};

}  // namespace kernbench::cli
