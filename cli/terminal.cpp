#include "cli/terminal.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>
#include <map>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8.h>

#include "cli/system.hpp"

namespace skald::cli {
namespace {

constexpr std::string_view erase_line = "\x1b[K";

// Moves `next` past one character, and returns its width.
std::size_t pass_character(const char*& next) {
  const std::uint32_t point = utf8::unchecked::next(next);
  if (point < 0x80) return 1;
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(unicode);
  const int width = ::wcwidth(static_cast<wchar_t>(point));
  ::uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

// The longest start of `text` that fits, but at least one character.
std::string_view start_of(std::string_view text, std::size_t columns) {
  const char* end = text.begin();
  std::size_t width = 0;
  for (const char* next = end; next != text.end(); end = next) {
    width += pass_character(next);
    if (width > columns && end != text.begin()) break;
  }
  return {text.begin(), end};
}

}  // namespace

Tint tint_of(std::string_view word) {
  static const std::map<Tint, std::vector<std::string_view>> words{
      {Tint::good, {"completed", "ok", "handled", "ended"}},
      {Tint::busy, {"running", "pending", "signal", "retry", "resolve"}},
      {Tint::warning, {"compensating", "compensated", "retrying", "rollback", "half_open", "warning", "late_ok"}},
      {Tint::bad, {"stuck", "failed", "error", "late_error", "open", "FAILED", "dead", "stalled"}},
      {Tint::faint, {"waiting", "skipped", "cancelled", "ready", "debug"}}};
  for (const auto& [tint, group] : words) {
    if (std::ranges::contains(group, word)) return tint;
  }
  return Tint::plain;
}

Terminal Terminal::of(std::FILE* stream) {
  winsize size{};
  if (::ioctl(::fileno(stream), TIOCGWINSZ, &size) != 0) return {};
  const bool steerable = variable("TERM") != "dumb";
  return {.present = true,
          .steerable = steerable,
          .coloured = steerable && variable("NO_COLOR").empty(),
          .columns = size.ws_col > 0 ? size.ws_col : 80U,
          .rows = size.ws_row > 0 ? size.ws_row : 24U};
}

std::string Terminal::paint(std::string_view text, Tint tint) const {
  constexpr std::array codes{"", "1", "2", "32", "36", "33", "1;31"};
  if (!coloured || tint == Tint::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tint)), text);
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  for (const char* next = text.begin(); next != text.end();) width += pass_character(next);
  return width;
}

std::vector<std::string_view> wrapped(std::string_view text, std::size_t columns) {
  std::vector<std::string_view> lines;
  do {
    std::string_view line = start_of(text, columns);
    const std::size_t space = text.rfind(' ', line.size());
    const bool at_space = line.size() < text.size() && space != std::string_view::npos && space > line.size() / 2;
    if (at_space) line = line.substr(0, space);
    lines.push_back(line);
    text.remove_prefix(line.size() + (at_space ? 1 : 0));
  } while (!text.empty());
  return lines;
}

void redraw(std::string_view lines) {
  std::string frame = "\x1b[H";
  for (std::size_t room = Terminal::of(stdout).rows - 1; room > 0 && !lines.empty(); --room) {
    const std::size_t length = std::min(lines.find('\n'), lines.size() - 1) + 1;
    frame.append(erase_line).append(room == 1 && length < lines.size() ? "...\n" : lines.substr(0, length));
    lines.remove_prefix(length);
  }
  fmt::print("{}\x1b[J", frame);
  std::fflush(stdout);
}

void Progress::show(std::uint64_t done, std::uint64_t total, std::string_view caption) {
  const Terminal terminal = Terminal::of(stderr);
  if (!terminal.steerable) return;
  std::string line{caption};
  if (total > 0) {
    const std::size_t length = std::min<std::size_t>(30, terminal.columns / 3);
    line = fmt::format("[{:.<{}}] {}", std::string(std::min(done, total) * length / total, '#'), length, caption);
  }
  std::fflush(stdout);
  fmt::print(stderr, "\r{}{}", start_of(line, terminal.columns - 1), erase_line);
  shown_ = true;
}

void Progress::clear() {
  if (shown_) std::fprintf(stderr, "\r%s", erase_line.data());
  shown_ = false;
}

}  // namespace skald::cli
