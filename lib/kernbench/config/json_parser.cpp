#include <cctype>
#include <istream>
#include <nlohmann/json.hpp>

#include "kernbench/config/document_parsers.hpp"

namespace kernbench {
namespace {

using namespace std::string_view_literals;

/// Hands nlohmann-json one token at a time, which tells us where each of its events is.
class JsonParser : public detail::DocumentInput, public nlohmann::json::json_sax_t {
 public:
  using DocumentInput::DocumentInput;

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
    if (reason.find("an empty input") != std::string_view::npos) reason = "unexpected end of input";
    builder_.fail("invalid JSON: " + std::string(reason.substr(0, 200)).append(likely_cause(reason)));
  }

 private:
  void finish_piece() override {
    const char first = piece_[0];
    // The library reads one of these past a number before it reports that number.
    if (" \t\r\n,:]}/"sv.find(first) == std::string_view::npos) builder_.move_to(line_, column_);
    if (first == '"') {
      while (take() && piece_.back() != '"' && piece_.back() != '\n') {
        if (piece_.back() == '\\') take();
      }
    } else if (first == '/' && take()) {
      const std::string_view end = piece_ == "/*" ? "*/" : "\n";
      while (!std::string_view{piece_}.substr(2).ends_with(end) && take()) {
      }
    } else if (in_word(static_cast<unsigned char>(first))) {
      while (in_word(source_.sgetc())) take();
      // Python writes these bare. As text they are harmless under a key that nobody reads, and refused as a number.
      if (piece_ == "NaN"sv || piece_ == "Infinity"sv || piece_ == "-Infinity"sv) piece_ = '"' + piece_ + '"';
    }
  }

  static bool in_word(int letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '+' || letter == '.';
  }

  [[nodiscard]] std::string_view likely_cause(std::string_view reason) const {
    if (reason.starts_with("unexpected '}'; expected string") || reason.starts_with("unexpected ']'; expected '['")) {
      return "; JSON has no comma after the last entry";
    }
    return !opened_ && reason.starts_with("unexpected end") ? "; the file is empty" : "";
  }

  bool add(Document value) {
    builder_.add_scalar(std::move(value));
    return true;
  }
  bool open(Document container) {
    opened_ = true;
    builder_.open(std::move(container));
    return true;
  }

  bool opened_ = false;
};

}  // namespace

void detail::parse_json(std::streambuf& source, DocumentBuilder& builder) {
  JsonParser parser{source, builder};
  std::istream stream{&parser};
  nlohmann::json::sax_parse(stream, &parser, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  // The library takes a NUL for the end of the file.
  if (parser.sgetc() != std::istream::traits_type::eof()) builder.fail("invalid JSON: there is more after a NUL byte");
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

}  // namespace kernbench
