#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace kernbench::test {

/// A folder that is removed with all that it holds.
class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ / name; }
  std::string write(const std::string& name, const std::string& text) const {  // NOLINT(modernize-use-nodiscard)
    std::ofstream(path_ / name) << text;
    return path_ / name;
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path_ / name).rdbuf();
    return text.str();
  }
  /// Sorted, with spaces between.
  [[nodiscard]] std::string names() const {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) all.push_back(entry.path().filename());
    std::sort(all.begin(), all.end());
    std::string text;
    for (const std::string& name : all) text += (text.empty() ? "" : " ") + name;
    return text;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("kernbench-test-" + std::to_string(std::random_device{}()));
};

/// The folder of the Meson option `reference_data`, for cases in the suite "reference".
inline std::string reference_data() {
  const char* folder = std::getenv("KERNBENCH_REFERENCE_DATA");
  return folder == nullptr ? "" : folder;
}

}  // namespace kernbench::test
