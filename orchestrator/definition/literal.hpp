// Values as they are spelt in YAML and in expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/writer.hpp"
#include "orchestrator/definition/fault.hpp"

namespace skald::definition {

template <typename T>
std::string packed(const T& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

// As msgpack; nothing if `spelling` is not a number. One that does not fit is a fault.
std::optional<std::string> packed_number(std::string_view spelling, Position at);

// As msgpack, typed by the core schema of YAML 1.2.
std::string packed_plain_scalar(std::string_view spelling, Position at);

// Nothing unless all of `digits` are hexadecimal.
std::optional<std::uint32_t> hexadecimal(std::string_view digits);

// The characters in valid UTF-8.
std::size_t length_of(std::string_view text);

}  // namespace skald::definition
