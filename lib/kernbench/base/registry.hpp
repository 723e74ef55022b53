#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"

namespace kernbench {

/// Things chosen by name, kept in the order they were added. References to them stay valid.
template <class T>
class Registry {
 public:
  struct Entry {
    std::string name;
    std::vector<std::string> aliases;
    T value;
  };

  /// `kind` names one entry in messages: "bench", "kernel".
  explicit Registry(std::string kind) : kind_(std::move(kind)) {}

  /// Throws InputError if the name or an alias is taken.
  void add(std::string name, T value, std::vector<std::string> aliases = {}) {
    require_free(name);
    for (const std::string& alias : aliases) require_free(alias);
    entries_.push_back({std::move(name), std::move(aliases), std::move(value)});
  }

  /// Null if neither a name nor an alias matches.
  [[nodiscard]] const Entry* find(std::string_view name) const {
    for (const Entry& entry : entries_) {
      if (entry.name == name) return &entry;
      for (const std::string& alias : entry.aliases) {
        if (alias == name) return &entry;
      }
    }
    return nullptr;
  }

  /// Throws InputError, listing the known names.
  [[nodiscard]] const Entry& entry(std::string_view name) const {
    if (const Entry* found = find(name)) return *found;
    throw InputError(unknown_name(kind_, name, names()));
  }
  [[nodiscard]] const T& at(std::string_view name) const { return entry(name).value; }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const Entry& entry : entries_) all.push_back(entry.name);
    return all;
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

 private:
  void require_free(const std::string& name) const {
    if (find(name) != nullptr) throw InputError(kind_ + " '" + name + "' is already registered");
  }

  std::string kind_;
  std::deque<Entry> entries_;
};

}  // namespace kernbench
