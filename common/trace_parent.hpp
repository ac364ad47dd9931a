// The `traceparent` of W3C Trace Context: VERSION-TRACE-SPAN-FLAGS.
#pragma once

#include <optional>
#include <string_view>

namespace skald {

struct TraceParent {
  static constexpr std::size_t trace_id_digits = 32;
  static constexpr std::size_t span_id_digits = 16;

  std::string_view trace_id;
  std::string_view span_id;
  bool sampled = false;
  std::string_view text;  // Without what a later version may have added behind it.
};

inline std::optional<TraceParent> read_traceparent(std::string_view text) {
  constexpr std::size_t length = 55;
  constexpr auto npos = std::string_view::npos;
  const auto is_hex = [](std::string_view part) { return part.find_first_not_of("0123456789abcdef") == npos; };
  const auto is_id = [&](std::string_view part) { return is_hex(part) && part.find_first_not_of('0') != npos; };

  if (text.size() < length || text[2] != '-' || text[35] != '-' || text[52] != '-') return std::nullopt;
  const std::string_view version = text.substr(0, 2);
  const std::string_view flags = text.substr(53, 2);
  const TraceParent parent{text.substr(3, TraceParent::trace_id_digits), text.substr(36, TraceParent::span_id_digits),
                           std::string_view{"13579bdf"}.find(flags.back()) != npos, text.substr(0, length)};
  const bool ends_well = text.size() == length || (version != "00" && text[length] == '-');
  const bool valid = ends_well && is_hex(version) && version != "ff" && is_hex(flags);
  return valid && is_id(parent.trace_id) && is_id(parent.span_id) ? std::optional{parent} : std::nullopt;
}

}  // namespace skald
