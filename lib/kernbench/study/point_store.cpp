#include "kernbench/study/point_store.hpp"

#include <fmt/format.h>

#include <fstream>

#include "kernbench/base/error.hpp"
#include "kernbench/config/document_file.hpp"
#include "kernbench/study/digest.hpp"
#include "kernbench/study/output_file.hpp"

// A file has three lines: the build and the whole key, so that two keys with one digest cannot be confused; the row;
// and the row's digest, so that a file which a power failure cut short counts as missing.

namespace kernbench {

PointStore::PointStore(std::filesystem::path folder, const std::string& version)
    : folder_(std::move(folder)), version_digest_(version.empty() ? build_digest() : text_digest(version)) {}

void PointStore::create() const {
  std::error_code code;
  std::filesystem::create_directories(folder_, code);
  if (code) throw InputError(fmt::format("cannot make the folder '{}': {}", folder_.string(), code.message()));
  const OutputFile trial{file_of("")};
}

std::filesystem::path PointStore::file_of(const std::string& heading) const { return folder_ / text_digest(heading); }

std::optional<Document> PointStore::find(const std::string& key) const {
  const std::string wanted = version_digest_ + " " + key;
  std::ifstream in{file_of(wanted)};
  std::string heading;
  std::string row;
  std::string digest;
  std::getline(std::getline(std::getline(in, heading), row), digest);
  if (heading != wanted || digest != text_digest(row)) return std::nullopt;
  return parse_document(row, "row.json", large_document);
}

void PointStore::put(const std::string& key, const std::string& row_json) const {
  const std::string heading = version_digest_ + " " + key;
  OutputFile file{file_of(heading)};
  file.stream() << heading << '\n' << row_json << '\n' << text_digest(row_json) << '\n';
  file.commit(/*durable=*/false);
}

}  // namespace kernbench
