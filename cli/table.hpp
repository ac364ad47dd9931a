#pragma once

#include <string>
#include <vector>

namespace skald::cli {

// Aligned columns. Every cell is made printable, so it may hold users' text.
class Table {
 public:
  void add(std::vector<std::string> cells);
  // Leaves out the row if `value` is empty.
  void add_if_set(const std::string& name, const std::string& value);
  void print(std::string_view indent = {}) const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace skald::cli
