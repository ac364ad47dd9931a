#include "orchestrator/definition/scanner.hpp"

#include <algorithm>
#include <array>

#include <utf8.h>

#include "common/text.hpp"
#include "orchestrator/definition/source.hpp"

namespace skald::definition {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool is_in_word(char character) {
  return is_digit(character) || character == '_' || (character >= 'a' && character <= 'z') ||
         (character >= 'A' && character <= 'Z');
}

bool has_digit_at(std::string_view text, std::size_t index) { return index < text.size() && is_digit(text[index]); }

// Takes in any letters that follow, so that 30s is one bad number rather than a number and a name.
std::string_view number_ahead(std::string_view text) {
  std::size_t end = text.starts_with('-') ? 1 : 0;
  if (!has_digit_at(text, end) && !(text.substr(end).starts_with('.') && has_digit_at(text, end + 1))) return {};
  const bool decimal = !text.substr(end).starts_with("0x");
  for (++end; end < text.size(); ++end) {
    const bool in_exponent = decimal && (text[end - 1] == 'e' || text[end - 1] == 'E');
    const bool sign = text[end] == '-' || text[end] == '+';
    if (!is_in_word(text[end]) && text[end] != '.' && !(in_exponent && sign)) break;
  }
  return text.substr(0, end);
}

std::string advice_on(std::string_view found) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> habits{
      {{"and", "&&"}, {"or", "||"}, {"&", "&&"}, {"|", "||"}, {"=", "=="}}};
  for (const auto& [written, meant] : habits) {
    if (found == written) return fmt::format("; did you mean '{}'?", meant);
  }
  return found == "$" ? "; an expression needs no second ${...} inside it" : "";
}

}  // namespace

std::string_view Scanner::ahead() const {
  return rest_.substr(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
}

std::string_view Scanner::word_ahead(std::string_view also) const {
  const std::string_view text = ahead();
  const auto belongs = [&](char character) { return is_in_word(character) || also.contains(character); };
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

bool Scanner::take(std::string_view token) {
  const std::string_view text = ahead();
  if (!text.starts_with(token)) return false;
  if (is_in_word(token.back()) && text.size() > token.size() && is_in_word(text[token.size()])) return false;
  skip(token.size());
  return true;
}

std::string_view Scanner::take_word() {
  const std::string_view word = word_ahead();
  if (word.empty() || is_digit(word.front())) return {};
  skip(word.size());
  return word;
}

std::optional<std::string> Scanner::take_number() {
  const std::string_view spelling = number_ahead(ahead());
  if (spelling.empty() || spelling.starts_with("-0x")) return std::nullopt;
  skip(spelling.size());
  // CEL marks an unsigned integer with a u. Here all integers are of one type.
  const std::size_t suffix = spelling.ends_with('u') || spelling.ends_with('U') ? 1 : 0;
  SpeltNumber number = read_number(spelling.substr(0, spelling.size() - suffix));
  if (number.overflows) reject(position_of(spelling), "the number {} does not fit in 64 bits", quote(spelling));
  if (!number.bytes) reject(position_of(spelling), "{} is not a number", quote(spelling));
  return std::move(number.bytes);
}

std::optional<std::string> Scanner::take_text() {
  const std::string_view opening = ahead().substr(0, 1);
  if (opening != "'" && opening != "\"") return std::nullopt;
  skip(1);
  std::string text;
  while (!rest_.starts_with(opening)) {
    if (rest_.empty()) reject_unclosed("a quote");
    if (rest_.front() == '\\') {
      take_escape(text);
    } else {
      text += rest_.front();
      rest_.remove_prefix(1);
    }
  }
  rest_.remove_prefix(1);
  return text;
}

void Scanner::take_escape(std::string& text) {
  constexpr std::string_view letters = "\\'\"`?abfnrtv";
  constexpr std::string_view meanings = "\\'\"`?\a\b\f\n\r\t\v";
  if (rest_.size() < 2) reject_unclosed("a quote");
  const char letter = rest_[1];
  const std::size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  const std::string_view escape = rest_.substr(0, 2 + digits);
  const auto character = escape.size() == 2 + digits ? hexadecimal(escape.substr(2)) : std::nullopt;
  if (const std::size_t found = letters.find(letter); found != std::string_view::npos) {
    text += meanings[found];
  } else if (character && *character <= 0x10ffff && (*character < 0xd800 || *character > 0xdfff)) {
    utf8::unchecked::append(*character, std::back_inserter(text));
  } else {
    reject(position_of(escape), "{} is not an escape; a backslash is written \\\\", quote(escape));
  }
  rest_.remove_prefix(escape.size());
}

void Scanner::expect(std::string_view token) {
  if (!take(token)) reject_next(fmt::format("'{}'", token));
}

void Scanner::reject_next(std::string_view expected) const {
  const std::string_view text = ahead();
  if (text.empty()) reject_unclosed("a '${'");
  const auto* character_end = text.begin();
  utf8::unchecked::next(character_end);
  const std::string_view found = word_ahead().empty() ? std::string_view{text.begin(), character_end} : word_ahead();
  reject(position_of(text), "expected {} but found {} in {}{}", expected, quote(found), shown(scalar_),
         advice_on(found));
}

void Scanner::reject_unclosed(std::string_view what) const {
  reject(scalar_.at, "{} is not closed in {}{}", what, shown(scalar_),
         scalar_.plain ? "; if the value holds ' #', put all of it in quotes" : "");
}

}  // namespace skald::definition
