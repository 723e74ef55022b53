#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "kernbench/config/document.hpp"

namespace kernbench {

/// Rows as a flat table. Nested maps give columns such as `params.S_kv`, a list of numbers is one cell, and lists of
/// maps are left out. Show every row to `add_columns` before writing any.
class CsvTable {
 public:
  void add_columns(const Document& row);

  void write_heading(std::ostream& out) const;
  void write_row(std::ostream& out, const Document& row) const;

 private:
  std::vector<std::string> columns_;
};

}  // namespace kernbench
