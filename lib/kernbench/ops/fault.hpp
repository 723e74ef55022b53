#pragma once

#include <optional>
#include <string>

#include "kernbench/base/error.hpp"
#include "kernbench/ops/op.hpp"

namespace kernbench {

/// A mistake at a line of a kernel. The launch turns it into a KernelError that also names the kernel, the PE and the
/// simulated time.
class Fault : public Error {
 public:
  struct Place {
    PeId pe;
    Time time;
  };

  /// From inside a kernel: the PE and the time are the kernel's own.
  Fault(SourceLine line, const std::string& what) : Error(what), line_(line) {}
  Fault(SourceLine line, Place place, const std::string& what) : Error(what), line_(line), place_(place) {}
  Fault(const Op& op, const std::string& what) : Fault(op.line, {op.pe, op.end}, what) {}

  [[nodiscard]] SourceLine line() const { return line_; }
  [[nodiscard]] std::optional<Place> place() const { return place_; }

 private:
  SourceLine line_;
  std::optional<Place> place_;
};

/// `check()`, with an InputError turned into a Fault of a kernel's line.
template <class Check>
decltype(auto) blaming(SourceLine line, Check check) {
  try {
    return check();
  } catch (const InputError& error) {
    throw Fault(line, error.what());
  }
}

}  // namespace kernbench
