#include "kernbench/runtime/result.hpp"

#include "kernbench/base/names.hpp"

namespace kernbench {

Index Result::count(std::string_view op_name) const {
  std::vector<std::string> known;
  for (const OpType type : all_op_types) {
    if (name_of(type) == op_name) return counts.ops[type];
    known.emplace_back(name_of(type));
  }
  throw InputError(unknown_name("op name", op_name, known));
}

}  // namespace kernbench
