// What is wrong with a file, and where. Faults are thrown only while it is read; its reader returns their report.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/error.hpp"

namespace skald::yaml {

// Both count from 1; a column counts characters.
struct Position {
  std::size_t line = 1;
  std::size_t column = 1;

  friend bool operator==(const Position&, const Position&) = default;
  friend bool operator<(Position a, Position b) { return std::pair{a.line, a.column} < std::pair{b.line, b.column}; }
};

struct Fault {
  Position at;
  Error error;
};

template <typename... Args>
[[noreturn]] void reject(Position at, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault{at, {Code::invalid_definition, fmt::format(format, std::forward<Args>(args)...)}};
}

template <typename... Args>
[[noreturn]] void reject_as_too_large(Position at, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault{at, {Code::too_large, fmt::format(format, std::forward<Args>(args)...)}};
}

// Gathers faults, so that one run reports several.
class Faults {
 public:
  // Whether `work` ran and threw no fault. Nothing runs once the report is full.
  template <typename Work>
  bool check(Work work) {
    if (faults_.size() > most_shown) return false;
    try {
      work();
      return true;
    } catch (Fault& fault) {
      faults_.push_back(std::move(fault));
      return false;
    }
  }

  [[nodiscard]] std::size_t count() const { return faults_.size(); }
  // A line for each, in the order of the source.
  [[nodiscard]] Error report(std::string_view file) &&;

 private:
  static constexpr std::size_t most_shown = 20;

  std::vector<Fault> faults_;
};

}  // namespace skald::yaml
