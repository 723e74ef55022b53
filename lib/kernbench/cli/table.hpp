#pragma once
// Internal: not installed.

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace kernbench::cli {

/// Aligned columns of text. A column whose cells are all empty is left out.
class Table {
 public:
  struct Column {
    std::string heading;
    bool numeric = false;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// One cell for each column.
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  void print(std::ostream& out, std::string_view indent = "") const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace kernbench::cli
