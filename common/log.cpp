#include "common/log.hpp"

#include <array>
#include <chrono>
#include <iomanip>
#include <mutex>
#include <sstream>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "common/text.hpp"

namespace skald::log {
namespace {

constexpr std::size_t saga_lines_per_second = 200;

class Output {
 public:
  Output() { configure(Format::text); }

  void configure(Format format) {
    format_ = format;
    logger_.set_level(spdlog::level::debug);
    logger_.set_pattern(
        format == Format::json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l",%v})" : "%Y-%m-%dT%T.%eZ %^%-7l%$ %v",
        spdlog::pattern_time_type::utc);
  }

  void write(Level level, std::string_view id, std::string_view message) {
    const std::lock_guard lock{mutex_};
    if (const auto now = std::chrono::steady_clock::now(); now - second_began_ >= std::chrono::seconds{1}) {
      if (saga_lines_ > saga_lines_per_second) {
        print(Level::warning, {}, fmt::format("left out {} lines about sagas", saga_lines_ - saga_lines_per_second));
      }
      second_began_ = now;
      saga_lines_ = 0;
    }
    const bool capped = !id.empty() && level != Level::debug;
    if (!capped || ++saga_lines_ <= saga_lines_per_second) print(level, id, message);
  }

 private:
  void print(Level level, std::string_view id, std::string_view message) {
    constexpr std::array severities{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    // Once printable, text needs only its quotes and backslashes escaped to be a JSON string.
    std::ostringstream line;
    if (format_ == Format::json) {
      line << "\"message\":" << std::quoted(printable(message));
      if (!id.empty()) line << ",\"id\":" << std::quoted(printable(id));
    } else {
      line << printable(message);
      if (!id.empty()) line << " id=" << std::quoted(printable(id));
    }
    logger_.log(severities.at(static_cast<std::size_t>(level)), spdlog::string_view_t{line.str()});
  }

  spdlog::logger logger_{"skald", std::make_shared<spdlog::sinks::stderr_color_sink_st>()};
  Format format_ = Format::text;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point second_began_;
  std::size_t saga_lines_ = 0;
};

Level least_level = Level::info;

Output& output() {
  static Output instance;
  return instance;
}

}  // namespace

void configure(Level least, Format format) {
  least_level = least;
  output().configure(format);
}

bool enabled(Level level) { return level >= least_level; }

void write(Level level, std::string_view id, std::string_view message) { output().write(level, id, message); }

}  // namespace skald::log
