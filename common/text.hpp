// Users' text: as they give it, and in messages, logs and terminals.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/error.hpp"

namespace skald {

bool is_utf8(std::string_view bytes);

// Without the byte order mark that some editors begin a file with.
std::string_view without_bom(std::string_view text);

// Decimal digits, and nothing else.
Result<std::uint64_t> parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most);

// Valid UTF-8 of at most `bytes`, ending in "..." if it was cut.
std::string shortened(std::string_view text, std::size_t bytes);

// Safe on one line of a terminal or log: control characters become \n or \u001b, and bad UTF-8 becomes U+FFFD.
std::string printable(std::string_view text);

// For a message: printable, shortened, and in single quotes.
std::string quote(std::string_view text);

// "; did you mean 'compensation'?", or nothing if no candidate is close to `word`.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace skald
