// Logs go to standard error through spdlog, a line each. Never pass a payload, a handler's message or a secret.
#pragma once

#include <cstdint>
#include <string_view>

#include <fmt/core.h>

#include "common/names.hpp"

namespace skald::log {

enum class Level : std::uint8_t { debug, info, warning, error, off };
enum class Format : std::uint8_t { text, json };

inline constexpr auto levels = names<Level>("debug", "info", "warning", "error", "off");
inline constexpr auto formats = names<Format>("text", "json");

// Call before any thread starts. The default is text, from `info` up.
void configure(Level least, Format format);
bool enabled(Level level);

// `id` is the saga's, or empty. Above `debug`, lines about sagas are capped, so that a storm cannot fill the disk.
void write(Level level, std::string_view id, std::string_view message);

template <typename... Args>
void saga(Level level, std::string_view id, fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(level)) write(level, id, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  saga(Level::info, {}, format, std::forward<Args>(args)...);
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  saga(Level::warning, {}, format, std::forward<Args>(args)...);
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  saga(Level::error, {}, format, std::forward<Args>(args)...);
}

}  // namespace skald::log
