#include "kernbench/tl/epilogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "kernbench/config/scalar.hpp"
#include "kernbench/tl/composite.hpp"

namespace kernbench {
namespace {

constexpr std::array epilogues{
    EpilogueInfo{MathOp::bias, "bias", Scope::output_tile},
    EpilogueInfo{MathOp::dequant, "scale", Scope::k_tile},
    EpilogueInfo{MathOp::relu, "", Scope::output_tile},
    EpilogueInfo{MathOp::scale, "factor", Scope::output_tile},
    EpilogueInfo{MathOp::gelu, "", Scope::output_tile},
    EpilogueInfo{MathOp::silu, "", Scope::output_tile},
    EpilogueInfo{MathOp::residual, "residual", Scope::output_tile},
};

EpilogueOp parse_entry(std::string_view entry, Index group_size) {
  const std::size_t equals = entry.find('=');
  const std::string_view name = trimmed(entry.substr(0, equals));
  if (name.empty()) throw InputError("epilogue: an entry has no name; write a list such as bias,scale=0.5,relu");
  const EpilogueInfo& info = epilogue_registry().at(lower_case(name));
  if (equals == std::string_view::npos)
    return info.op == MathOp::dequant ? dequant({}, group_size) : epilogue_op(info.op);
  if (info.operand.empty()) throw InputError(fmt::format("epilogue op '{}' takes no operand", name));
  return naming_errors(fmt::format("epilogue op '{}'", name),
                       [&] { return epilogue_op(info.op, parse_number(trimmed(entry.substr(equals + 1)))); });
}

}  // namespace

const Registry<EpilogueInfo>& epilogue_registry() {
  static const Registry<EpilogueInfo> registry = [] {
    Registry<EpilogueInfo> all{"op"};
    for (const EpilogueInfo& info : epilogues) all.add(std::string(info_of(info.op).name), info);
    return all;
  }();
  return registry;
}

const EpilogueInfo& epilogue_info(MathOp op) {
  for (const EpilogueInfo& info : epilogues) {
    if (info.op == op) return info;
  }
  return epilogue_registry().at(info_of(op).name);  // Throws, listing those that there are.
}

EpilogueOp epilogue_op(MathOp op, const Operand& operand) { return {op, epilogue_info(op).scope, operand}; }

void require_operand(const EpilogueOp& op) {
  const std::string_view operand = epilogue_info(op.op).operand;
  if (operand.empty() || op.operand.view.present()) return;
  throw InputError(fmt::format("epilogue op '{}' is missing required operand '{}'", info_of(op.op).name, operand));
}

Index dequant_group_size(Index k, Index groups, Index given) {
  if (given < 0) throw InputError(fmt::format("dequant: group_size must be positive, got {}", given));
  if (k == 0) return 1;
  if (given > 0) {
    if (const Index needed = blocks(k, std::min(given, k)).size(); needed != groups) {
      throw InputError(fmt::format("dequant: K = {} in groups of {} (group_size) needs {} rows of scales, got {}", k,
                                   given, needed, groups));
    }
    return std::min(given, k);
  }
  if (groups == 1) return k;

  const Index smallest = groups > 0 ? ceil_div(k, groups) : 1;
  const Index largest = groups > 0 ? (k - 1) / (groups - 1) : 0;
  if (smallest == largest) return smallest;
  if (smallest > largest) {
    throw InputError(
        fmt::format("dequant: no group_size cuts K = {} into {} groups, one for each row of scales", k, groups));
  }
  const auto power = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(smallest)));
  const bool usual = power >= 16 && power <= std::min<Index>(largest, 1024);
  const bool equal = k % groups == 0;
  if (usual && (!equal || power == smallest)) return power;
  if (equal && !usual) return smallest;
  throw InputError(fmt::format("dequant: {} rows of scales for K = {} could mean groups of {} {} {}; give group_size",
                               groups, k, smallest, usual ? "or" : "to", usual ? power : largest));
}

Epilogue parse_epilogue(std::string_view text, Index group_size) {
  Epilogue epilogue;
  if (trimmed(text).empty()) return epilogue;
  for (const std::string_view entry : split(text, ',')) {
    if (epilogue.size() == max_epilogue_ops) {
      throw InputError(fmt::format("an epilogue has at most {} ops", max_epilogue_ops));
    }
    epilogue.push_back(parse_entry(entry, group_size));
  }
  return epilogue;
}

Epilogue bind_epilogue(Epilogue epilogue, const std::map<std::string, Operand, std::less<>>& operands) {
  for (EpilogueOp& op : epilogue) {
    const auto found = operands.find(epilogue_info(op.op).operand);
    if (!op.operand.view.present() && found != operands.end()) op.operand = found->second;
    require_operand(op);
  }
  return epilogue;
}

std::vector<Composite::Operation> Composite::ops() const {
  std::vector<Operation> all;
  if (!epilogue.empty()) all.push_back({math ? info_of(*math).name : "gemm", Scope::output_tile});
  for (const EpilogueOp& op : epilogue) all.push_back({info_of(op.op).name, op.scope});
  return all;
}

}  // namespace kernbench
