#pragma once

#include <string>
#include <vector>

#include "cli/terminal.hpp"

namespace skald::cli {

// It is made printable, so it may hold users' text.
struct Cell {
  Cell(std::string_view words, Tint shade = Tint::plain);
  Cell(const std::string& words) : Cell{std::string_view{words}} {}
  Cell(const char* words) : Cell{std::string_view{words}} {}
  // Right-aligned. A zero is faint, so that the others stand out.
  static Cell count(std::uint64_t number, Tint shade = Tint::plain);
  // In the tint that the word has everywhere.
  static Cell state(std::string_view word) { return {word, tint_of(word)}; }

  std::string text;
  Tint tint;
  bool numeric = false;
};

// Aligned columns. On a narrow terminal cells wrap, so nothing is cut off.
class Table {
 public:
  Table() = default;
  explicit Table(std::initializer_list<std::string_view> headings);

  void add(std::vector<Cell> cells);
  // Leaves out the row if `value` is empty.
  void add_if_set(std::string_view name, Cell value);

  // For standard output.
  [[nodiscard]] std::string lines(std::string_view indent = {}) const;
  void print(std::string_view indent = {}) const;

 private:
  std::vector<std::vector<Cell>> rows_;
  bool headed_ = false;
};

// A sentence, wrapped to fit standard output.
std::string paragraph(std::string_view text, Tint tint = Tint::plain);

}  // namespace skald::cli
