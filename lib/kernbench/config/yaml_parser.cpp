#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <istream>

#include "kernbench/config/document_parsers.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench::detail {
namespace {

/// yaml-cpp holds every token of a collection in brackets until it ends, at some hundreds of bytes each.
constexpr Bytes longest_yaml_value = 512 * kib;

class YamlParser : public DocumentInput, public YAML::EventHandler {
 public:
  using DocumentInput::DocumentInput;

  void parse() {
    std::istream stream{this};
    // Otherwise a failure in the first piece would be taken for an empty file.
    stream.exceptions(std::ios::badbit);
    try {
      YAML::Parser parser{stream};
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      move_to(error.mark);
      builder_.fail("invalid YAML: " + error.msg.substr(0, 200) + odd_blank_);
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    move_to(mark);
    if (++documents_ > 2) refuse_second_document();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (builder_.root) return;  // A closing `---` opens a second document with nothing in it.
    begin(mark, "?");
    builder_.add_scalar({}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin(mark, "?");
    builder_.add_alias(anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    begin(mark, tag);
    const bool quoted = tag == "!" || tag.ends_with(":str");
    builder_.add_scalar(quoted ? Document{value} : Document::scalar(value), anchor, quoted);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(mark, tag);
    builder_.open(Document::list(), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(mark, tag);
    builder_.open(Document::map(), anchor);
  }
  void OnSequenceEnd() override { builder_.close(); }
  void OnMapEnd() override { builder_.close(); }

 private:
  void finish_piece() override {
    constexpr std::size_t piece_bytes = 2 * kib;
    if (held_ > longest_yaml_value + Bytes{2 * piece_bytes}) {
      builder_.fail("one YAML value, or list in brackets, is longer than " + format_bytes(longest_yaml_value) +
                    "; start each entry of a long list with '- ', or name a JSON file *.json");
    }
    do {
      const char letter = piece_.back();
      const bool blank = letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
      if (letter == '\n') line_opening_ = 0;
      if (letter == '\t' && line_opening_ == 0) note_odd_blank("is indented with a tab");
      if (!blank && line_opening_ == 0) line_opening_ = letter;
      if (blank || line_opening_ == '#') continue;
      if (letter == '\xc2' && source_.sgetc() == 0xa0) note_odd_blank("has a no-break space");
      ++held_;
    } while (piece_.size() < piece_bytes && take());
  }
  void note_odd_blank(std::string_view what) {
    if (odd_blank_.empty()) odd_blank_ = fmt::format("; line {} {}, where YAML needs plain spaces", line_, what);
  }

  void move_to(const YAML::Mark& mark) {
    held_ = 0;
    builder_.move_to(mark.line + 1, mark.column + 1);
  }
  void begin(const YAML::Mark& mark, const std::string& tag) {
    move_to(mark);
    if (builder_.root) refuse_second_document();
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
      builder_.fail("the YAML tag " + excerpt(tag) + " is not supported");
    }
  }
  [[noreturn]] void refuse_second_document() const {
    builder_.fail("a second YAML document starts here, and a file may hold only one");
  }

  int documents_ = 0;
  /// Taken since the last event, blanks and comment lines aside.
  Bytes held_ = 0;
  /// The line's first character that is not blank; 0 before it.
  char line_opening_ = 0;
  /// Ends a message about bad YAML with its likely cause, which an editor does not show. Usually empty.
  std::string odd_blank_;
};

}  // namespace

void parse_yaml(std::streambuf& source, DocumentBuilder& builder) { YamlParser{source, builder}.parse(); }

}  // namespace kernbench::detail
