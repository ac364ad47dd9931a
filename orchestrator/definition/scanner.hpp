// Takes the words, symbols and literals of an expression, as the parser asks for them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orchestrator/definition/source.hpp"

namespace skald::definition {

class Scanner {
 public:
  // `rest` lies in the scalar's text.
  Scanner(std::string_view rest, const Yaml& scalar) : rest_{rest}, scalar_{scalar} {}

  // All that has not been taken, with and without the spaces that it begins with.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] std::string_view ahead() const;
  [[nodiscard]] Position position_of(std::string_view part) const { return scalar_.position_of(part.data()); }

  // Each takes nothing if something else comes next.
  bool take(std::string_view token);
  std::string_view take_word();
  std::optional<std::string> take_number();  // As msgpack.
  std::optional<std::string> take_text();

  void expect(std::string_view token);
  [[noreturn]] void reject_next(std::string_view expected) const;

  // The letters, digits, '_' and `also` that come next.
  [[nodiscard]] std::string_view word_ahead(std::string_view also = {}) const;

 private:
  void skip(std::size_t bytes) { rest_ = ahead().substr(bytes); }
  void take_escape(std::string& text);
  [[noreturn]] void reject_unclosed(std::string_view what) const;

  std::string_view rest_;
  const Yaml& scalar_;
};

}  // namespace skald::definition
