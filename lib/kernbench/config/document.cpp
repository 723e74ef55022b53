#include "kernbench/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernbench/base/error.hpp"
#include "kernbench/base/names.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {

std::string Place::prefix() const {
  if (!source) return "";
  return line == 0 ? *source + ": " : fmt::format("{}:{}:{}: ", *source, line, column);
}

Document::Document(double value) {
  if (!std::isfinite(value)) return;
  kind_ = Kind::number;
  text_ = fmt::format("{}", value);
  if (text_.find_first_of(".e") == std::string::npos) text_ += ".0";
}

Document Document::list(std::vector<Document> items) {
  Document made{Kind::list, ""};
  made.items_ = std::move(items);
  for (Document& item : made.items_) item.key_.clear();
  return made;
}

Document Document::map(std::vector<std::pair<std::string, Document>> members) {
  Document made{Kind::map, ""};
  for (auto& [key, value] : members) made.set(std::move(key), std::move(value));
  return made;
}

Document Document::scalar(std::string text) {
  Kind kind = Kind::text;
  if (to_integer(text) || to_number(text)) {
    kind = Kind::number;
  } else if (const std::string word = lower_case(text); word == "true" || word == "false") {
    kind = Kind::boolean;
  }
  return {kind, std::move(text)};
}

const Document* Document::find(std::string_view key) const {
  if (!is_map()) return nullptr;
  const auto found = std::find_if(items_.begin(), items_.end(), [&](const Document& item) { return item.key_ == key; });
  return found == items_.end() ? nullptr : &*found;
}

Document* Document::find(std::string_view key) { return const_cast<Document*>(std::as_const(*this).find(key)); }

const Document& Document::at(std::string_view key) const {
  if (const Document* found = find(key)) return *found;
  throw InputError(fmt::format("{}missing key {}", place_.prefix(), excerpt(key)));
}

Document& Document::set(std::string key, Document value) {
  become(Kind::map);
  value.key_ = std::move(key);
  if (Document* found = find(value.key_)) return *found = std::move(value);
  return items_.emplace_back(std::move(value));
}

const Document& Document::at_path(std::string_view path) const {
  const std::size_t dot = path.find('.');
  return dot == std::string_view::npos ? at(path) : at(path.substr(0, dot)).at_path(path.substr(dot + 1));
}

void Document::set_path(std::string_view path, Document value) {
  Document* inner = this;
  for (std::size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.')) {
    Document* found = inner->find(path.substr(0, dot));
    inner = found != nullptr ? found : &inner->set(std::string(path.substr(0, dot)), map());
    inner->place_ = value.place_;
    path.remove_prefix(dot + 1);
  }
  inner->set(std::string(path), std::move(value));
}

Document& Document::push_back(Document value) {
  become(Kind::list);
  value.key_.clear();
  return items_.emplace_back(std::move(value));
}

void Document::become(Kind kind) {
  if (kind_ == kind) return;
  kind_ = kind;
  text_.clear();
  items_.clear();
}

bool Document::operator==(const Document& other) const {
  if (kind_ != other.kind_) return false;
  if (kind_ == Kind::boolean) return parse_boolean(text_) == parse_boolean(other.text_);
  if (kind_ == Kind::number) {
    const auto whole = to_integer(text_);
    const auto other_whole = to_integer(other.text_);
    return whole && other_whole ? whole == other_whole : to_number(text_) == to_number(other.text_);
  }
  const auto same = [](const Document& a, const Document& b) { return a.key_ == b.key_ && a == b; };
  return text_ == other.text_ &&
         std::equal(items_.begin(), items_.end(), other.items_.begin(), other.items_.end(), same);
}

}  // namespace kernbench
