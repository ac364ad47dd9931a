// Unpredictable values, from the operating system.
#pragma once

#include <cstdint>
#include <string>

namespace skald {

std::uint64_t random_number();

// 32 hexadecimal digits.
std::string random_id();

}  // namespace skald
