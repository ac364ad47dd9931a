#include "cli/table.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr std::size_t gutter = 2;
constexpr std::size_t narrowest_prose = 24;

struct Layout {
  std::vector<std::size_t> widths;  // A last column with no room beside the others has none, and goes below them.
  std::vector<bool> numeric;

  [[nodiscard]] std::size_t width() const {
    return std::accumulate(widths.begin(), widths.end(), gutter * (widths.size() - 1));
  }

  void fit(std::size_t room) {
    if (widths.empty() || width() <= room) return;
    const std::size_t before_last = width() - widths.back();
    if (widths.size() > 2 && before_last + narrowest_prose > room) {
      widths.pop_back();
    } else if (before_last + narrowest_prose <= room) {
      widths.back() = room - before_last;
    }
    for (auto widest = std::ranges::max_element(widths); width() > room && *widest > 2;) {
      --*widest;
      widest = std::ranges::max_element(widths);
    }
  }
};

Layout layout_of(const std::vector<std::vector<Cell>>& rows) {
  Layout layout;
  for (const auto& row : rows) {
    layout.widths.resize(std::max(layout.widths.size(), row.size()));
    layout.numeric.resize(layout.widths.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      layout.widths[column] = std::max(layout.widths[column], width_of(row[column].text));
      if (row[column].numeric) layout.numeric[column] = true;
    }
  }
  return layout;
}

std::vector<std::string> lines_of(const std::vector<Cell>& row, const Layout& layout, const Terminal& terminal) {
  std::vector<std::string> lines(1);
  std::vector<std::size_t> filled(1);
  std::size_t left = 0;
  for (std::size_t column = 0; column < std::min(row.size(), layout.widths.size()); ++column) {
    const auto parts = wrapped(row[column].text, layout.widths[column]);
    lines.resize(std::max(lines.size(), parts.size()));
    filled.resize(lines.size());
    for (std::size_t line = 0; line < parts.size() && !parts[line].empty(); ++line) {
      const std::size_t width = width_of(parts[line]);
      const std::size_t begin = layout.numeric[column] ? left + layout.widths[column] - width : left;
      lines[line].append(begin - filled[line], ' ').append(terminal.paint(parts[line], row[column].tint));
      filled[line] = begin + width;
    }
    left += layout.widths[column] + gutter;
  }
  return lines;
}

}  // namespace

Cell::Cell(std::string_view words, Tint shade) : text{printable(words)}, tint{shade} {}

Cell Cell::count(std::uint64_t number, Tint shade) {
  Cell cell{std::to_string(number), number == 0 ? Tint::faint : shade};
  cell.numeric = true;
  return cell;
}

Table::Table(std::initializer_list<std::string_view> headings) : rows_(1), headed_{true} {
  for (const std::string_view heading : headings) rows_.front().emplace_back(heading, Tint::bold);
}

void Table::add(std::vector<Cell> cells) {
  while (!cells.empty() && cells.back().text.empty()) cells.pop_back();
  rows_.push_back(std::move(cells));
}

void Table::add_if_set(std::string_view name, Cell value) {
  if (!value.text.empty()) add({{name, Tint::faint}, std::move(value)});
}

std::string Table::lines(std::string_view indent) const {
  const Terminal terminal = Terminal::of(stdout);
  const std::size_t room = std::max(terminal.columns, indent.size() + 4 * gutter) - indent.size();
  Layout layout = layout_of(rows_);
  layout.fit(room);
  std::string text;
  for (const auto& row : rows_) {
    for (const std::string& line : lines_of(row, layout, terminal)) text.append(indent).append(line) += '\n';
    if (row.size() <= layout.widths.size() || (headed_ && &row == &rows_.front())) continue;
    for (const std::string_view line : wrapped(row.back().text, room - gutter)) {
      text.append(indent).append(gutter, ' ').append(terminal.paint(line, row.back().tint)) += '\n';
    }
  }
  return text;
}

void Table::print(std::string_view indent) const { fmt::print("{}", lines(indent)); }

std::string paragraph(std::string_view text, Tint tint) {
  Table table;
  table.add({{text, tint}});
  return table.lines();
}

}  // namespace skald::cli
