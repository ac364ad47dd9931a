// Variables and files.
#pragma once

#include <string>
#include <string_view>

namespace skald::cli {

// Empty if it is not set.
std::string variable(const char* name);

// Throws a std::system_error for errno, which begins with `purpose`.
void require_success(bool succeeded, const std::string& purpose);
void write_whole(int descriptor, std::string_view bytes, const std::string& purpose);

}  // namespace skald::cli
