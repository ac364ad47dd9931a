#include "common/time.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array<Unit, 5> units{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  double count = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
  std::string_view name{rest, text.end()};
  if (name.starts_with(' ')) name.remove_prefix(1);
  const auto* unit = std::ranges::find(units, name, &Unit::name);
  if (problem != std::errc{} || unit == units.end() || !(count >= 0)) {
    return refuse(Code::bad_request, "{} is not a duration: write a number and one of ms, s, m, h, d, as in 30s",
                  quote(text));
  }
  const double milliseconds = count * static_cast<double>(unit->length.count());
  if (milliseconds > static_cast<double>(Duration{limits::duration}.count())) {
    return refuse(Code::too_large, "{} is too long; the limit of a duration is {}", quote(text),
                  format_duration(limits::duration));
  }
  if (milliseconds > 0 && milliseconds < 1) return 1ms;
  return Duration{std::llround(milliseconds)};
}

std::string format_duration(Duration duration) {
  if (duration == 0ms) return "0s";
  const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return duration % each.length == 0ms; });
  return fmt::format("{}{}", duration / unit->length, unit->name);
}

}  // namespace skald
