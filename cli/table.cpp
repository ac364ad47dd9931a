#include "cli/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/text.hpp"

namespace skald::cli {
namespace {

// The columns that text takes on a terminal. fmt knows, but tells only by how much it pads.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::add_if_set(const std::string& name, const std::string& value) {
  if (!value.empty()) add({name, value});
}

void Table::print(std::string_view indent) const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const auto& row : rows_) {
    std::string line{indent};
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}", row[column], column + 1 == row.size() ? 0 : widths[column] + 2);
    }
    fmt::print("{}\n", line);
  }
}

}  // namespace skald::cli
