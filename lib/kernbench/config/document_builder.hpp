// Internal: not installed.
#pragma once

#include <optional>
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
  DocumentBuilder(std::string name, DocumentLimits limits, const EntryVisitor* visit);

  /// Where the next event is.
  void move_to(std::int32_t line, std::int32_t column);

  /// In a map, keys and values alternate. An unquoted `<<` as a key merges its value into the map.
  void add_scalar(Document value, Anchor anchor = 0, bool quoted = true);
  void add_alias(Anchor anchor);
  void open(Document container, Anchor anchor = 0);
  void close();

  [[nodiscard]] bool has_root() const { return root_.has_value(); }
  [[nodiscard]] Document take_root() { return root_ ? std::move(*root_) : Document{}; }

  /// Throws InputError at the current place.
  [[noreturn]] void fail(std::string_view message) const;

 private:
  struct Open {
    Document node;
    Anchor anchor = 0;
    /// The key that waits for its value.
    std::optional<Document> key{};
    bool key_merges = false;
    std::optional<Document> merged{};
  };

  /// Counts a subtree that will sit under `depth` containers against the limits.
  void charge(const Document& node, Index depth);
  void remember(const Document& node, Anchor anchor);
  void attach(Document node, bool merge_key = false);
  static void refuse_repeats(const Document& map);
  static void merge(Document& map, Document sources);

  Place place_;
  DocumentLimits limits_;
  const EntryVisitor* visit_;
  std::vector<Open> open_;
  std::unordered_map<Anchor, Document> anchored_;
  std::optional<Document> root_;
  Index nodes_ = 0;
  Index anchored_nodes_ = 0;
};

}  // namespace kernbench
