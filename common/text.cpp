#include "common/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <utf8.h>

#include "common/limits.hpp"

namespace skald {
namespace {

std::string repaired(std::string_view text) {
  // utfcpp throws on a sequence that the end cuts short, so one more character follows for a moment.
  const std::string padded = std::string{text} + ' ';
  std::string valid;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  valid.pop_back();
  return valid;
}

bool steers_a_terminal(std::uint32_t point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool breaks_or_reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return control || breaks_or_reorders;
}

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1), above(to.size() + 1), row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  constexpr std::uint64_t high_bits = 0x8080808080808080;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if ((word & high_bits) != 0) break;
  }
  const auto* first_wide = std::ranges::find_if(bytes, [](char byte) { return (byte & 0x80) != 0; });
  return first_wide == bytes.end() || utf8::is_valid(first_wide, bytes.end());
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view bom = "\uFEFF";
  return text.substr(text.starts_with(bom) ? bom.size() : 0);
}

Result<std::uint64_t> parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t number = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem == std::errc{} && rest == text.end() && number >= least && number <= most) return number;
  return refuse(Code::bad_request, "{} is not a whole number from {} to {}", quote(text), least, most);
}

std::string shortened(std::string_view text, std::size_t bytes) {
  constexpr std::string_view ellipsis = "...";
  if (text.size() <= bytes && is_utf8(text)) return std::string{text};
  std::string valid = repaired(text.substr(0, bytes + 1));
  if (valid.size() <= bytes) return valid;
  valid.resize(bytes - ellipsis.size());
  valid.erase(utf8::find_invalid(valid.begin(), valid.end()), valid.end());
  return valid.append(ellipsis);
}

std::string printable(std::string_view text) {
  const std::string valid = is_utf8(text) ? std::string{text} : repaired(text);
  std::string shown;
  auto uncopied = valid.begin();
  for (auto next = valid.begin(); next != valid.end();) {
    const auto here = next;
    const std::uint32_t point = utf8::unchecked::next(next);
    if (!steers_a_terminal(point)) continue;
    shown.append(std::exchange(uncopied, next), here) += point == '\n' ? "\\n" : fmt::format("\\u{:04x}", point);
  }
  shown.append(uncopied, valid.end());
  return shown;
}

std::string quote(std::string_view text) { return fmt::format("'{}'", printable(shortened(text, limits::name_bytes))); }

std::string suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t longest_typed_word = 64;  // Bounds the quadratic comparison.
  if (word.size() > longest_typed_word) return {};
  std::string_view nearest;
  std::size_t least = longest_typed_word;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > longest_typed_word) continue;
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < least && distance <= std::max({word.size(), candidate.size(), std::size_t{3}}) / 3) {
      nearest = candidate;
      least = distance;
    }
  }
  return nearest.empty() ? "" : fmt::format("; did you mean {}?", quote(nearest));
}

}  // namespace skald
