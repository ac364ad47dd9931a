#include "orchestrator/definition/literal.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "common/text.hpp"

namespace skald::definition {
namespace {

// Nothing unless all of `digits` spell a Number. Sets `overflow` if they do, but it does not fit.
template <typename Number, typename... Base>
std::optional<Number> read_all(std::string_view digits, bool& overflow, Base... base) {
  Number number{};
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number, base...);
  if (end != digits.end()) return std::nullopt;
  overflow = problem == std::errc::result_out_of_range;
  return problem == std::errc{} ? std::optional{number} : std::nullopt;
}

template <typename Number, typename... Base>
std::optional<std::string> packed_as(std::string_view digits, bool& overflow, Base... base) {
  const auto number = read_all<Number>(digits, overflow, base...);
  return number ? std::optional{packed(*number)} : std::nullopt;
}

std::string_view without_sign(std::string_view spelling) {
  return spelling.substr(spelling.starts_with('-') || spelling.starts_with('+') ? 1 : 0);
}

std::optional<std::string> number_in(std::string_view spelling, bool& overflow) {
  if (spelling.starts_with("0x")) return packed_as<std::uint64_t>(spelling.substr(2), overflow, 16);
  if (spelling.starts_with("0o")) return packed_as<std::uint64_t>(spelling.substr(2), overflow, 8);
  const std::string_view digits = without_sign(spelling);
  if (digits.find_first_of(".0123456789") != 0) return std::nullopt;
  const bool negative = spelling.starts_with('-');
  if (digits.find_first_not_of("0123456789") != std::string_view::npos) {
    return packed_as<double>(negative ? spelling : digits, overflow);
  }
  return negative ? packed_as<std::int64_t>(spelling, overflow) : packed_as<std::uint64_t>(digits, overflow);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::optional<std::string> packed_number(std::string_view spelling, Position at) {
  bool overflow = false;
  auto number = number_in(spelling, overflow);
  if (overflow) reject(at, "the number {} does not fit in 64 bits; if it is text, put it in quotes", quote(spelling));
  return number;
}

std::string packed_plain_scalar(std::string_view spelling, Position at) {
  using Float = std::numeric_limits<double>;
  if (is_one_of(spelling, {"", "~", "null", "Null", "NULL"})) return packed(Value{});
  if (is_one_of(spelling, {"true", "True", "TRUE"})) return packed(true);
  if (is_one_of(spelling, {"false", "False", "FALSE"})) return packed(false);
  if (is_one_of(spelling, {".nan", ".NaN", ".NAN"})) return packed(Float::quiet_NaN());
  if (is_one_of(without_sign(spelling), {".inf", ".Inf", ".INF"})) {
    return packed(spelling.starts_with('-') ? -Float::infinity() : Float::infinity());
  }
  auto number = packed_number(spelling, at);
  return number ? std::move(*number) : packed(spelling);
}

std::optional<std::uint32_t> hexadecimal(std::string_view digits) {
  bool overflow = false;
  return read_all<std::uint32_t>(digits, overflow, 16);
}

std::size_t length_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace skald::definition
