#pragma once

#include <cstddef>
#include <string_view>

#include "kernbench/base/source_line.hpp"

namespace kernbench {
namespace detail {
class Actor;
}

/// Gives back the scratch allocated during its life. Ending while a command still uses one of those tiles fails the
/// launch; the destructor itself never throws or waits.
class [[nodiscard]] ScratchScope {
 public:
  ScratchScope(detail::Actor& actor, SourceLine line);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  detail::Actor& actor_;
  std::size_t mark_;
  SourceLine line_;
};

/// Names a stretch of a kernel, in the trace and in errors raised inside it.
class [[nodiscard]] Span {
 public:
  Span(detail::Actor& actor, std::string_view name, SourceLine line);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  detail::Actor& actor_;
};

}  // namespace kernbench
