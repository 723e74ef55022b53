#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernbench/base/error.hpp"

namespace kernbench {

/// "unknown key 'latncy_ns'; did you mean 'latency_ns'? Known: bandwidth_gb_s, latency_ns".
/// `kind` is what was looked for. The suggestion appears only when a known name is close.
std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

/// The first of `items` whose `name` member is `name`. Throws InputError with `unknown_name`, after any `owner`.
template <class T>
const T& item_named(const std::vector<T>& items, std::string_view kind, std::string_view name,
                    std::string_view owner = {}) {
  for (const T& item : items) {
    if (item.name == name) return item;
  }
  std::vector<std::string> known;
  known.reserve(items.size());
  for (const T& item : items) known.push_back(item.name);
  throw InputError((owner.empty() ? "" : std::string(owner) + ": ") + unknown_name(kind, name, known));
}

/// ASCII only.
std::string lower_case(std::string_view text);

}  // namespace kernbench
