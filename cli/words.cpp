#include "cli/words.hpp"

#include <algorithm>

#include <fmt/chrono.h>

#include "cli/terminal.hpp"
#include "common/limits.hpp"

namespace skald::cli {

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string in_megabytes(std::uint64_t bytes) {
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / limits::mib);
}

std::string roughly(Duration length) {
  const auto seconds = std::max<std::int64_t>(0, std::chrono::floor<std::chrono::seconds>(length).count());
  const auto minutes = seconds / 60;
  const auto hours = minutes / 60;
  if (hours >= 24) return fmt::format("{}d {}h", hours / 24, hours % 24);
  if (hours > 0) return fmt::format("{}h {}m", hours, minutes % 60);
  return minutes > 0 ? fmt::format("{}m {}s", minutes, seconds % 60) : fmt::format("{}s", seconds);
}

std::string timestamp(Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(second.time_since_epoch().count()), (time - second).count());
}

std::string moment(Time time) {
  static const bool read_now = Terminal::of(stdout).present;
  return read_now ? roughly(wall_clock() - time) + " ago" : timestamp(time);
}

std::string shell_word(std::string_view text) {
  const auto harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view{"-_./:@"}.contains(static_cast<char>(letter));
  };
  if (!text.empty() && std::ranges::all_of(text, harmless)) return std::string{text};
  std::string word = "'";
  for (const char letter : text) {
    // Outside the quotes, since fish reads a backslash inside them.
    word += letter == '\'' || letter == '\\' ? fmt::format("'\\{}'", letter) : std::string{letter};
  }
  return word + "'";
}

}  // namespace skald::cli
