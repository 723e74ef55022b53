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

/// Takes yaml-cpp's events rather than its nodes, which hide repeated keys and are built with no limit.
class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(DocumentInput& input, DocumentBuilder& builder) : input_(input), builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    move_to(mark);
    if (++documents_ > 2) refuse_second_document();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (builder_.has_root()) return;  // A closing `---` opens a second document with nothing in it.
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

  void move_to(const YAML::Mark& mark) {
    input_.consumed();
    builder_.move_to(mark.line + 1, mark.column + 1);
  }

 private:
  void begin(const YAML::Mark& mark, const std::string& tag) {
    move_to(mark);
    if (builder_.has_root()) refuse_second_document();
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
      builder_.fail("the YAML tag " + excerpt(tag) + " is not supported");
    }
  }
  [[noreturn]] void refuse_second_document() const {
    builder_.fail("a second YAML document starts here, and a file may hold only one");
  }

  DocumentInput& input_;
  DocumentBuilder& builder_;
  int documents_ = 0;
};

}  // namespace

void parse_yaml(DocumentInput& input, DocumentBuilder& builder) {
  input.limit_lookahead(longest_yaml_value,
                        "one YAML value, or list in brackets, is longer than " + format_bytes(longest_yaml_value) +
                            "; start each entry of a long list with '- ', or name a JSON file *.json");
  std::istream stream{&input};
  YamlEvents events{input, builder};
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    events.move_to(error.mark);
    builder.fail("invalid YAML: " + error.msg.substr(0, 200) + input.odd_blank());
  }
}

}  // namespace kernbench::detail
