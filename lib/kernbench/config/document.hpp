#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kernbench {

/// Where a value was written. Lines and columns count from 1; 0 means that there are none.
struct Place {
  /// A file's name or an option such as "--set system.sips=0"; null for a value built in code.
  std::shared_ptr<const std::string> source;
  std::int32_t line = 0;
  std::int32_t column = 0;

  static Place in(std::string source) { return {std::make_shared<const std::string>(std::move(source))}; }
  /// "chip.yaml:14:5: ", or nothing without a source.
  [[nodiscard]] std::string prefix() const;
};

/// A plain tree of YAML or JSON, read from a file or built in code. Maps keep their order.
///
///     Document row = Document::map({{"ok", true}, {"latency_ns", 186.0}});
///     row.set("bytes", Document::map()).set("hbm_read", 4096);
class Document {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, text, list, map };

  Document() = default;
  template <std::same_as<bool> Boolean>
  Document(Boolean value) : Document(Kind::boolean, value ? "true" : "false") {}
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Document(Integer value) : Document(Kind::number, std::to_string(value)) {}
  /// Spelled with the fewest digits that read back the same, and `.0` if whole. NaN and infinities become null.
  Document(double value);
  Document(std::string text) : Document(Kind::text, std::move(text)) {}
  Document(std::string_view text) : Document(std::string(text)) {}
  Document(const char* text) : Document(std::string(text)) {}

  static Document list(std::vector<Document> items = {});
  static Document map(std::vector<std::pair<std::string, Document>> members = {});
  /// What the text means as an unquoted YAML scalar: a boolean, a number or text. Its spelling is kept.
  static Document scalar(std::string text);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_null() const { return kind_ == Kind::null; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind_ == Kind::map; }
  [[nodiscard]] bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }

  /// A scalar as it was spelled, without quotes; otherwise empty.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// A list's entries or a map's members.
  [[nodiscard]] const std::vector<Document>& items() const { return items_; }
  /// The key under which this is a member of a map.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// For a member of a map, where its key is.
  [[nodiscard]] const Place& place() const { return place_; }

  /// Null unless this is a map with that key. Takes time in proportion to the map's size.
  [[nodiscard]] const Document* find(std::string_view key) const;
  [[nodiscard]] Document* find(std::string_view key);
  /// Throws InputError where `find` gives null.
  [[nodiscard]] const Document& at(std::string_view key) const;

  /// Adds or replaces a member, making this a map if it is not one. The reference lasts until the next change to this.
  Document& set(std::string key, Document value);
  /// `at` and `set` through nested maps, by a path such as "sip.link.latency_ns". Setting makes the maps that are
  /// missing, and gives all on the way the place of `value`.
  [[nodiscard]] const Document& at_path(std::string_view path) const;
  void set_path(std::string_view path, Document value);
  /// Makes this a list if it is not one.
  Document& push_back(Document value);

  /// Compares values, in order: `1e3` equals `1000`, and places do not count.
  bool operator==(const Document& other) const;

 private:
  friend class DocumentBuilder;

  Document(Kind kind, std::string text) : kind_(kind), text_(std::move(text)) {}
  void become(Kind kind);

  Kind kind_ = Kind::null;
  std::string key_;
  std::string text_;
  std::vector<Document> items_;
  Place place_;
};

enum class JsonLayout : std::uint8_t { indented, one_line };

/// No newline at the end. Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Document& document, JsonLayout layout = JsonLayout::indented);
/// Ends with a newline. A map or list of a few scalars goes on one line.
std::string to_yaml(const Document& document);

/// `text` as a JSON string, with its quotes, for those who stream JSON themselves.
std::string json_string(std::string_view text);

}  // namespace kernbench
