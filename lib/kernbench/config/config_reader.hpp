#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernbench/base/dtype.hpp"
#include "kernbench/base/error.hpp"
#include "kernbench/config/document.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {

template <class T>
concept ConfigValue = std::same_as<T, Index> || std::same_as<T, double> || std::same_as<T, bool> ||
    std::same_as<T, std::string> || std::same_as<T, DType>;

/// Takes typed values from one node of a Document, which must outlive it. Whatever is wrong throws InputError as
/// "chip.yaml:14:5: sip.link.latency_ns: expected a number, got '8ns'". Null reads as an empty map.
///
///     ConfigReader in{document};
///     transfer.bytes = in.required<Index>("bytes", {.min = 0});
///     transfer.at_ns = in.optional<double>("at_ns", 0, {.min = 0});
///     in.reject_unread_keys();
class ConfigReader {
 public:
  /// `path` names the node in messages: "sip.link", "entry 12".
  explicit ConfigReader(const Document& node, std::string path = "") : node_(&node), path_(std::move(path)) {}
  explicit ConfigReader(Document&&, std::string = "") = delete;

  template <ConfigValue T>
  T required(std::string_view key, Bounds bounds = {}) {
    return required_child(key).as<T>(bounds);
  }
  template <ConfigValue T>
  T optional(std::string_view key, T fallback, Bounds bounds = {}) {
    return find<T>(key, bounds).value_or(std::move(fallback));
  }
  /// Empty if the key is absent. A key with no value is an error; where null is allowed, ask `has` first.
  template <ConfigValue T>
  std::optional<T> find(std::string_view key, Bounds bounds = {}) {
    if (take(key) == nullptr) return std::nullopt;
    return required<T>(key, bounds);
  }
  /// Whether the key is there with a value other than null. Counts as reading it.
  bool has(std::string_view key);

  /// A member of this map; null if it is absent.
  ConfigReader child(std::string_view key);
  ConfigReader required_child(std::string_view key);
  /// Every member of a map whose keys the user chooses; see `key`. Counts as reading them all.
  std::vector<ConfigReader> members();
  /// A list's entries. Null gives none, and anything else stands for a list of itself alone.
  [[nodiscard]] std::vector<ConfigReader> entries() const;

  /// This node as a scalar. Quotes round a number or boolean make no difference. Only numbers have bounds.
  template <ConfigValue T>
  [[nodiscard]] T as(Bounds bounds = {}) const;
  /// The position in `names` of this scalar, in any case.
  [[nodiscard]] std::size_t one_of(const std::vector<std::string>& names) const;

  /// Throws for the first key that was not asked for, suggesting the nearest that was.
  void reject_unread_keys() const;
  /// Throws `message`, after this node's place and path.
  [[noreturn]] void fail(std::string_view message) const;
  /// Calls `action`, and puts this node's place and path before the message of any InputError from it.
  template <class Action>
  auto locating(Action action) const {
    try {
      return action();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  [[nodiscard]] const Document& node() const { return *node_; }
  [[nodiscard]] const std::string& key() const { return node_->key(); }

 private:
  const Document* take(std::string_view key);
  void require_map() const;
  [[nodiscard]] const std::string& scalar_text(std::string_view expected) const;
  [[nodiscard]] std::string path_to(std::string_view key) const;

  const Document* node_;
  std::string path_;
  std::vector<std::string> asked_;
  bool all_read_ = false;
};

}  // namespace kernbench
