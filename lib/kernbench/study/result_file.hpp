#pragma once

#include <iosfwd>
#include <string_view>

#include "kernbench/config/document.hpp"
#include "kernbench/config/topology.hpp"

namespace kernbench {

/// Writes a result file one row at a time, so that its size costs no memory.
class ResultWriter {
 public:
  ResultWriter(std::ostream& out, std::string_view bench, const Topology& topology);

  void add(const Document& row);
  void finish();

 private:
  std::ostream* out_;
  bool first_ = true;
};

}  // namespace kernbench
