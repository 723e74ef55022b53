#include "kernbench/cli/table.hpp"

#include <algorithm>
#include <ostream>

namespace kernbench::cli {

void Table::print(std::ostream& out, std::string_view indent) const {
  std::vector<std::string> headings;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row.at(i).size());
    headings.push_back(columns_[i].heading);
    widths.push_back(width == 0 ? 0 : std::max(width, headings.back().size()));
  }

  const auto print_line = [&](const std::vector<std::string>& cells) {
    std::string line{indent};
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - cells[i].size(), ' ');
      line += (columns_[i].numeric ? padding + cells[i] : cells[i] + padding) + "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  };
  print_line(headings);
  for (const auto& row : rows_) print_line(row);
}

}  // namespace kernbench::cli
