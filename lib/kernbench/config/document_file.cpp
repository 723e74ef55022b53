#include "kernbench/config/document_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"
#include "kernbench/config/document_parsers.hpp"

namespace kernbench {

bool detail::DocumentInput::take() {
  int_type next = source_.sbumpc();
  if (next == traits_type::eof()) return false;
  builder_.require_size(++size_);
  // YAML ends a line at a lone CR too. yaml-cpp does not, and would take a whole file for its opening comment.
  // In UTF-16, a NUL stands between CR and LF.
  if (next == '\r' && source_.sgetc() != '\n' && source_.sgetc() != 0) next = '\n';
  line_ += next == '\n' ? 1 : 0;
  column_ = next == '\n' ? 0 : column_ + 1;
  piece_ += traits_type::to_char_type(next);
  return true;
}

std::streambuf::int_type detail::DocumentInput::underflow() {
  // The last piece stays, since yaml-cpp puts back what it read of a very short file.
  if (source_.sgetc() == traits_type::eof()) return traits_type::eof();
  piece_.clear();
  take();
  finish_piece();
  setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
  return traits_type::to_int_type(piece_[0]);
}

namespace {

/// Only one entry and the anchors are held at a time.
constexpr DocumentLimits list_limits{.bytes = large_document.bytes, .nodes = 1'000'000};

Document parse_stream(std::streambuf& source, Bytes size, std::string name, DocumentLimits limits,
                      const EntryVisitor* visit) {
  const bool json = lower_case(name).ends_with(".json");
  DocumentBuilder builder{name.empty() ? Place{} : Place::in(std::move(name)), limits, visit};
  builder.require_size(size);
  if (source.sgetc() == '`') builder.fail("the file starts with a Markdown fence; remove the lines of backticks");
  (json ? detail::parse_json : detail::parse_yaml)(source, builder);
  return std::move(builder.root).value_or(Document{});
}

Document parse_file(const std::filesystem::path& file, DocumentLimits limits, const EntryVisitor* visit) {
  const auto unreadable = [&](std::error_code why) {
    return InputError(fmt::format("cannot read {}: {}", file.string(), why.message()));
  };
  std::filebuf source;
  if (source.open(file, std::ios::in | std::ios::binary) == nullptr) throw unreadable({errno, std::generic_category()});
  std::error_code no_size;  // A pipe has none.
  const auto size = std::filesystem::file_size(file, no_size);
  try {
    return parse_stream(source, no_size ? 0 : static_cast<Bytes>(size), file.string(), limits, visit);
  } catch (const std::ios::failure& failure) {
    throw unreadable(failure.code());
  }
}

}  // namespace

Document read_document(const std::filesystem::path& file, DocumentLimits limits) {
  Document document = parse_file(file, limits, nullptr);
  // Most likely a failed export, which must not pass for a file of defaults.
  if (document.is_null()) throw InputError(file.string() + ": the file is empty");
  return document;
}

Document parse_document(std::string_view text, std::string name, DocumentLimits limits) {
  std::stringbuf source{std::string(text), std::ios::in};
  return parse_stream(source, std::ssize(text), std::move(name), limits, nullptr);
}

void read_list(const std::filesystem::path& file, const EntryVisitor& visit) { parse_file(file, list_limits, &visit); }

}  // namespace kernbench
