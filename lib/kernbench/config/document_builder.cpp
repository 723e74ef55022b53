#include <fmt/format.h>

#include <map>
#include <span>

#include "kernbench/base/error.hpp"
#include "kernbench/config/document_parsers.hpp"
#include "kernbench/config/scalar.hpp"

namespace kernbench {

void DocumentBuilder::move_to(std::int32_t line, std::int32_t column) {
  place_.line = line;
  place_.column = column;
}

void DocumentBuilder::require_size(Bytes size) const {
  if (size > limits_.bytes) fail("larger than the limit of " + format_bytes(limits_.bytes));
}

void DocumentBuilder::fail(std::string_view message) const { throw InputError(place_.prefix().append(message)); }

void DocumentBuilder::add_scalar(Document value, Anchor anchor, bool quoted) {
  const bool is_key = !open_.empty() && open_.back().first.is_map() && open_.back().first.items_.size() % 2 == 0;
  // No other null has text, so `pair_up` can tell this key from a quoted one.
  if (is_key && !quoted && anchor == 0 && value.text_ == "<<") value.kind_ = Document::Kind::null;
  value.place_ = place_;
  charge(value, 0);
  attach(std::move(value), anchor);
}

void DocumentBuilder::add_alias(Anchor anchor) {
  const auto found = anchored_.find(anchor);
  if (found == anchored_.end()) fail("an alias may not be used inside its own anchor");
  charge(found->second, std::ssize(open_));
  Document copy = found->second;
  copy.place_ = place_;
  attach(std::move(copy), 0);
}

void DocumentBuilder::open(Document container, Anchor anchor) {
  if (visit_ != nullptr && open_.empty() && container.is_map()) fail("expected a list of entries, got a map");
  container.place_ = place_;
  charge(container, std::ssize(open_));
  open_.emplace_back(std::move(container), anchor);
}

void DocumentBuilder::close() {
  auto [node, anchor] = std::move(open_.back());
  open_.pop_back();
  if (node.is_map()) pair_up(node);
  attach(std::move(node), anchor);
}

void DocumentBuilder::charge(const Document& node, Index depth) {
  // Long text counts as the nodes that would fill its room, or aliases of it could take any amount of memory.
  nodes_ += 1 + static_cast<Index>((node.key_.size() + node.text_.size()) / sizeof(Document));
  if (nodes_ > limits_.nodes) fail(fmt::format("more than {} keys and values, with aliases expanded", limits_.nodes));
  if ((node.is_list() || node.is_map()) && depth >= limits_.depth) {
    fail(fmt::format("nested more than {} levels deep", limits_.depth));
  }
  for (const Document& item : node.items_) charge(item, depth + 1);
}

void DocumentBuilder::attach(Document&& node, Anchor anchor) {
  if (anchor != 0) {
    const Index before = nodes_;
    charge(node, 0);
    anchored_nodes_ += nodes_ - before;
    anchored_.insert_or_assign(anchor, node);
  }
  if (open_.empty()) {
    if (visit_ != nullptr && node.is_scalar()) fail("expected a list of entries, got " + excerpt(node.text_));
    root = std::move(node);
  } else if (visit_ != nullptr && open_.size() == 1) {
    (*visit_)(node);
    nodes_ = anchored_nodes_;
  } else {
    open_.back().first.items_.push_back(std::move(node));
  }
}

/// Makes members of keys and values that alternate. The map's own keys win, and then those of earlier merged maps.
void DocumentBuilder::pair_up(Document& map) {
  std::vector<Document> parts = std::exchange(map.items_, {});
  map.items_.reserve(parts.size() / 2);
  std::map<std::string_view, std::int32_t> lines;
  Document merged = Document::list();
  for (auto key = parts.begin(); key != parts.end(); key += 2) {
    const bool merges = key->is_null() && key->text_ == "<<";
    if (!merges && !key->is_scalar()) throw InputError(key->place_.prefix() + "expected a name as the key");
    if (const auto [first, fresh] = lines.emplace(key->text_, key->place_.line); !fresh) {
      const std::string remedy = merges ? "; merge several maps with '<<: [*first, *second]'"
                                        : fmt::format(", first given on line {}", first->second);
      throw InputError(fmt::format("{}repeated key {}{}", key->place_.prefix(), excerpt(key->text_), remedy));
    }
    Document& value = (merges ? merged : map.items_.emplace_back()) = std::move(key[1]);
    value.key_ = key->text_;
    value.place_ = std::move(key->place_);
  }
  for (const Document& source : merged.is_list() ? std::span{merged.items_} : std::span{&merged, 1}) {
    if (!source.is_map()) throw InputError(merged.place_.prefix() + "'<<' needs a map or a list of maps to merge");
    for (const Document& member : source.items_) {
      if (lines.emplace(member.key_, 0).second) map.items_.push_back(member);
    }
  }
}

}  // namespace kernbench
