// Internal: not installed.
//
// The libraries parse, and we take their events. Their own trees would hold a whole list at once, have no limits, hide
// repeated keys, and for JSON lose places and the digits of long numbers.
#pragma once

#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernbench/config/document_file.hpp"

namespace kernbench {

/// Grows a Document from a parser's events, within limits. YAML and JSON share it, and so share every refusal.
class DocumentBuilder {
 public:
  /// A parser's number for an anchor; 0 is none.
  using Anchor = std::size_t;

  /// With a visitor, the root must be a list, whose entries go to it and are not kept.
  DocumentBuilder(Place file, DocumentLimits limits, const EntryVisitor* visit)
      : place_(std::move(file)), limits_(limits), visit_(visit) {}

  /// Where the next event is.
  void move_to(std::int32_t line, std::int32_t column);

  /// In a map, keys and values alternate. An unquoted `<<` as a key merges its value into the map.
  void add_scalar(Document value, Anchor anchor = 0, bool quoted = true);
  void add_alias(Anchor anchor);
  void open(Document container, Anchor anchor = 0);
  void close();

  /// Throws InputError if a file of that size is past the limit.
  void require_size(Bytes size) const;
  /// Throws InputError at the current place.
  [[noreturn]] void fail(std::string_view message) const;

  std::optional<Document> root;

 private:
  /// Counts a subtree that will sit under `depth` containers against the limits.
  void charge(const Document& node, Index depth);
  void attach(Document&& node, Anchor anchor);
  static void pair_up(Document& map);

  Place place_;
  DocumentLimits limits_;
  const EntryVisitor* visit_;
  std::vector<std::pair<Document, Anchor>> open_;
  std::unordered_map<Anchor, Document> anchored_;
  Index nodes_ = 0;
  Index anchored_nodes_ = 0;
};

namespace detail {

/// Feeds a parser from another stream, in pieces that each format cuts in its own way.
class DocumentInput : public std::streambuf {
 public:
  DocumentInput(std::streambuf& source, DocumentBuilder& builder) : source_(source), builder_(builder) {}

 protected:
  /// Takes the rest of a piece, whose first byte has been taken.
  virtual void finish_piece() = 0;
  /// Adds a byte to the piece, unless the file has ended. Throws InputError past the limit on size.
  bool take();
  int_type underflow() override;

  std::streambuf& source_;
  DocumentBuilder& builder_;
  std::string piece_;
  /// Of the last byte taken.
  std::int32_t line_ = 1;
  std::int32_t column_ = 0;
  Bytes size_ = 0;
};

void parse_yaml(std::streambuf& source, DocumentBuilder& builder);
void parse_json(std::streambuf& source, DocumentBuilder& builder);

}  // namespace detail
}  // namespace kernbench
