// Figures and names, as people read them.
#pragma once

#include <string>
#include <string_view>

#include "common/time.hpp"

namespace skald::cli {

// "1 saga", "2 sagas".
std::string counted(std::uint64_t count, std::string_view noun);
// "12.5 MB".
std::string in_megabytes(std::uint64_t bytes);
// In its two largest units: "3h 20m".
std::string roughly(Duration length);
std::string timestamp(Time time);
// "3h 20m ago" on a terminal, and a timestamp elsewhere, since that may be read later.
std::string moment(Time time);
inline std::string moment(std::int64_t unix_ms) { return moment(Time{Duration{unix_ms}}); }

// Quoted, if a shell would make anything else of it.
std::string shell_word(std::string_view text);

}  // namespace skald::cli
