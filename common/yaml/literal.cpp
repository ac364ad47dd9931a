#include "common/yaml/literal.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "common/text.hpp"

namespace skald::yaml {
namespace {

template <typename Number, typename... Base>
SpeltNumber read_as(std::string_view digits, Base... base) {
  Number number{};
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number, base...);
  if (end != digits.end()) return {};
  if (problem != std::errc{}) return {.overflows = problem == std::errc::result_out_of_range};
  return {packed(number)};
}

std::string_view without_sign(std::string_view spelling) {
  return spelling.substr(spelling.starts_with('-') || spelling.starts_with('+') ? 1 : 0);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

}  // namespace

SpeltNumber read_number(std::string_view spelling) {
  if (spelling.starts_with("0x")) return read_as<std::uint64_t>(spelling.substr(2), 16);
  if (spelling.starts_with("0o")) return read_as<std::uint64_t>(spelling.substr(2), 8);
  const std::string_view digits = without_sign(spelling);
  if (digits.find_first_of(".0123456789") != 0) return {};
  const bool negative = spelling.starts_with('-');
  const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
  if (!whole) return read_as<double>(negative ? spelling : digits);
  return negative ? read_as<std::int64_t>(spelling) : read_as<std::uint64_t>(digits);
}

std::string packed_plain_scalar(std::string_view spelling, Position at) {
  using Float = std::numeric_limits<double>;
  if (is_one_of(spelling, {"", "~", "null", "Null", "NULL"})) return packed(Value{});
  if (is_one_of(spelling, {"true", "True", "TRUE"})) return packed(true);
  if (is_one_of(spelling, {"false", "False", "FALSE"})) return packed(false);
  if (is_one_of(spelling, {".nan", ".NaN", ".NAN"})) return packed(Float::quiet_NaN());
  if (is_one_of(without_sign(spelling), {".inf", ".Inf", ".INF"})) {
    return spelling.starts_with('-') ? packed(-Float::infinity()) : packed(Float::infinity());
  }
  auto [number, overflows] = read_number(spelling);
  if (overflows) reject(at, "the number {} does not fit in 64 bits; if it is text, put it in quotes", quote(spelling));
  return number ? std::move(*number) : packed(spelling);
}

std::optional<std::uint32_t> hexadecimal(std::string_view digits) {
  std::uint32_t number = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number, 16);
  return end == digits.end() && problem == std::errc{} ? std::optional{number} : std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  return text.substr(text.empty() ? 0 : text.find_first_not_of(spaces));
}

std::size_t length_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace skald::yaml
