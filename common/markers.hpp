// The first bytes of msgpack values that the reader or the writer treats by name.
#pragma once

#include <cstddef>

namespace skald::markers {

// Below it, a byte is a number itself. From each of these three, it holds a length.
inline constexpr std::size_t first_map = 0x80;
inline constexpr std::size_t first_list = 0x90, short_list_limit = 16;
inline constexpr std::size_t first_text = 0xa0, short_text_limit = 32;

inline constexpr std::size_t nil = 0xc0, never_used = 0xc1, no = 0xc2, yes = 0xc3;
inline constexpr std::size_t first_signed = 0xd0, text8 = 0xd9;

}  // namespace skald::markers
