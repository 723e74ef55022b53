// Internal: not installed.
#pragma once

#include <streambuf>
#include <string>
#include <string_view>

#include "kernbench/config/document_builder.hpp"

namespace kernbench::detail {

/// Feeds a parser from another stream, a piece at a time, and stops it at a limit on the size.
class DocumentInput : public std::streambuf {
 public:
  DocumentInput(std::streambuf& source, Bytes limit, DocumentBuilder& builder)
      : source_(source), limit_(limit), builder_(builder) {}

  /// Throws InputError if a file of that size is past the limit.
  void require_size(Bytes size) const;

  /// Says that the parser has made use of what it took. Gives the builder the place of the last token taken, which
  /// is right for a parser that does not read ahead.
  void consumed();

  /// From now on, throws `message` if more than `bytes`, comment lines aside, are taken without being consumed.
  void limit_lookahead(Bytes bytes, std::string message);

  /// Ends a message about bad YAML with its likely cause, which an editor does not show. Usually empty.
  [[nodiscard]] const std::string& odd_blank() const { return odd_blank_; }

 protected:
  int_type underflow() override;

 private:
  void scan();
  void note_odd_blank(std::string_view what);

  std::streambuf& source_;
  Bytes limit_;
  DocumentBuilder& builder_;
  std::string piece_;
  std::size_t scanned_ = 0;
  Bytes size_ = 0;

  std::int32_t line_ = 1;
  std::int32_t column_ = 0;
  bool in_token_ = false;
  /// The line's first character that is not blank; 0 before it.
  char line_opening_ = 0;
  char last_letter_ = 0;
  std::string odd_blank_;
  Bytes lookahead_ = 0;
  Bytes lookahead_limit_ = limit_;
  std::string lookahead_message_;
};

void parse_yaml(DocumentInput& input, DocumentBuilder& builder);
void parse_json(DocumentInput& input, DocumentBuilder& builder);

}  // namespace kernbench::detail
