#include "kernbench/analysis/step_store.hpp"

#include <algorithm>

namespace kernbench::detail {
namespace {

constexpr std::size_t step_block_bytes = 4096;
/// Six numbers, and two more for each resource, of at most ten bytes each.
constexpr std::size_t longest_step_bytes = (6 + 2 * all_resource_kinds.size()) * 10;

/// Seven bits a byte, low bits first; the top bit says that more follow.
template <class Integer>
void pack_number(std::uint8_t*& out, Integer number) {
  auto bits = static_cast<std::uint64_t>(number);
  for (; bits >= 0x80U; bits >>= 7U) *out++ = static_cast<std::uint8_t>(bits | 0x80U);
  *out++ = static_cast<std::uint8_t>(bits);
}

template <class Integer = std::int64_t>
Integer unpack_number(const std::uint8_t*& in) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = *in++;
    bits |= (byte & 0x7FU) << shift;
    if (byte < 0x80U) return static_cast<Integer>(bits);
  }
}

}  // namespace

void StepStore::add(const Step& step) {
  if (blocks_.empty() || blocks_.back().bytes.size() + longest_step_bytes > step_block_bytes) {
    blocks_.push_back({step.id, {}});
    blocks_.back().bytes.reserve(step_block_bytes);
    last_id_ = 0;
    last_end_ = {};
  }
  const auto [site, fresh] = site_numbers_.try_emplace({step.line, step.label}, sites_.size());
  if (fresh) sites_.push_back(site->first);

  unsigned resources = 0;
  for (std::size_t i = 0; i < all_resource_kinds.size(); ++i) {
    resources |= static_cast<unsigned>(step.time.values[i] != Duration::zero()) << i;
  }

  std::array<std::uint8_t, longest_step_bytes> buffer;
  std::uint8_t* out = buffer.data();
  pack_number(out, step.id - last_id_);
  pack_number(out, step.id - step.parent);
  pack_number(out, (step.end - last_end_).count());
  pack_number(out, site->second);
  pack_number(out, step.pe);
  pack_number(out, resources);
  for (std::size_t i = 0; resources >> i != 0; ++i) {
    if ((resources >> i & 1U) == 0) continue;
    pack_number(out, step.time.values[i].count());
    pack_number(out, step.tied.values[i].count());
  }
  std::vector<std::uint8_t>& bytes = blocks_.back().bytes;
  bytes.insert(bytes.end(), buffer.data(), out);
  last_id_ = step.id;
  last_end_ = step.end;
}

void StepStore::unpack(const Block& block) {
  unpacked_.clear();
  StepId id = 0;
  Time end{};
  for (const std::uint8_t* in = block.bytes.data(); in != block.bytes.data() + block.bytes.size();) {
    Step& step = unpacked_.emplace_back();
    step.id = id += unpack_number<StepId>(in);
    step.parent = id - unpack_number<StepId>(in);
    step.start = step.end = end += Duration{unpack_number(in)};
    const Site& site = sites_[unpack_number<std::size_t>(in)];
    step.line = site.line;
    step.label = site.label;
    step.pe = unpack_number(in);
    const auto resources = unpack_number<unsigned>(in);
    for (std::size_t i = 0; resources >> i != 0; ++i) {
      if ((resources >> i & 1U) == 0) continue;
      step.start -= step.time.values[i] = Duration{unpack_number(in)};
      step.tied.values[i] = Duration{unpack_number(in)};
    }
  }
}

std::optional<Step> StepStore::find(StepId id) {
  if (unpacked_.empty() || id < unpacked_.front().id || id > unpacked_.back().id) {
    const auto after = std::upper_bound(blocks_.begin(), blocks_.end(), id,
                                        [](StepId wanted, const Block& block) { return wanted < block.first; });
    if (after == blocks_.begin()) return std::nullopt;
    unpack(*std::prev(after));
  }
  const auto step = std::lower_bound(unpacked_.begin(), unpacked_.end(), id,
                                     [](const Step& stored, StepId wanted) { return stored.id < wanted; });
  if (step == unpacked_.end() || step->id != id) return std::nullopt;
  return *step;
}

}  // namespace kernbench::detail
