#include <istream>
#include <nlohmann/json.hpp>

#include "kernbench/config/document_parsers.hpp"

namespace kernbench {
namespace {

class JsonEvents : public nlohmann::json::json_sax_t {
 public:
  JsonEvents(detail::DocumentInput& input, DocumentBuilder& builder) : input_(input), builder_(builder) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double /*value*/, const std::string& text) override { return add(Document::scalar(text)); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool key(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Document::map()); }
  bool start_array(std::size_t /*size*/) override { return open(Document::list()); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    builder_.close();
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library's message opens with its own code and place, and may close with a token of any length.
    std::string_view reason = error.what();
    const std::size_t dash = reason.find(" - ");
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find("] ") + 2);
    input_.consumed();
    builder_.fail("invalid JSON: " + std::string(reason.substr(0, 200)));
  }

 private:
  bool add(Document value) {
    input_.consumed();
    builder_.add_scalar(std::move(value));
    return true;
  }
  bool open(Document container) {
    input_.consumed();
    builder_.open(std::move(container));
    return true;
  }

  detail::DocumentInput& input_;
  DocumentBuilder& builder_;
};

}  // namespace

void detail::parse_json(DocumentInput& input, DocumentBuilder& builder) {
  std::istream stream{&input};
  JsonEvents events{input, builder};
  nlohmann::json::sax_parse(stream, &events, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  // The library takes a NUL for the end of the file.
  if (input.sgetc() != std::istream::traits_type::eof()) builder.fail("invalid JSON: there is more after a NUL byte");
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

}  // namespace kernbench
