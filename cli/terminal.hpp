// What the place that we print to can show.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace skald::cli {

enum class Tint : std::uint8_t { plain, bold, faint, good, busy, warning, bad };

// Of a saga's or step's state, an event, a breaker's state or a log level.
Tint tint_of(std::string_view word);

struct Terminal {
  // As it is now: a window may be resized.
  static Terminal of(std::FILE* stream);

  [[nodiscard]] std::string paint(std::string_view text, Tint tint) const;

  bool present = false;  // Otherwise it is a file or pipe, and has no bounds.
  bool steerable = false;
  bool coloured = false;
  std::size_t columns = SIZE_MAX;
  std::size_t rows = SIZE_MAX;
};

// These take printable text, and count columns.
std::size_t width_of(std::string_view text);
// At least one line. It breaks at spaces where it can.
std::vector<std::string_view> wrapped(std::string_view text, std::size_t columns);

// Replaces what the terminal shows with as many of the lines as fit.
void redraw(std::string_view lines);

// A line on standard error that is rewritten as work goes on, if that is a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  // There is no bar if `total` is zero.
  void show(std::uint64_t done, std::uint64_t total, std::string_view caption);
  void clear();

 private:
  bool shown_ = false;
};

}  // namespace skald::cli
