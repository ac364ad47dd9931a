// Users' text in messages, logs and terminals.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace skald {

bool is_utf8(std::string_view bytes);

// Valid UTF-8 of at most `bytes`, ending in "..." if it was cut.
std::string shortened(std::string_view text, std::size_t bytes);

// Safe on one line of a terminal or log: control characters become \n or \u001b, and bad UTF-8 becomes U+FFFD.
std::string printable(std::string_view text);

// For a message: printable, shortened, and in single quotes.
std::string quote(std::string_view text);

// "; did you mean 'compensation'?", or nothing if no candidate is close to `word`.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace skald
