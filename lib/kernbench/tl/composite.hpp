#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "kernbench/tl/epilogue.hpp"

namespace kernbench {

/// A command that the PE's scheduler cuts into tiles and pipelines: `out = epilogue(a x b + c)`, or with `math` set,
/// `out = epilogue(math(a, b, c))`. Operands in HBM are streamed, and so is an `out` there.
struct Composite {
  struct Operation {
    std::string_view name;
    Scope scope;

    bool operator==(const Operation&) const = default;
  };

  std::optional<MathOp> math{};
  Operand a{};
  Operand b{};
  Operand c{};
  Into out{};
  Epilogue epilogue{};

  /// The main operation and then the epilogue's, as written. Empty when there is no epilogue.
  [[nodiscard]] std::vector<Operation> ops() const;
};

struct DotOptions {
  /// Added to the product at no cost. It is also the destination, unless `out` names another.
  Tile acc{};
  Into out{};
  Epilogue epilogue{};
};

}  // namespace kernbench
