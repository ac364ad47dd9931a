#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "common/error.hpp"

namespace skald {

using Duration = std::chrono::milliseconds;
// Wall-clock time, because deadlines and sleeps outlive the process.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time never = Time::max();

inline Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// A number and a unit (ms, s, m, h or d), such as "200ms" or "1.5h".
Result<Duration> parse_duration(std::string_view text);

// In the largest unit that keeps it exact.
std::string format_duration(Duration duration);

}  // namespace skald
