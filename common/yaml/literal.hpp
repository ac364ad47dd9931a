// Values as they are spelt in YAML and in expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/writer.hpp"
#include "common/yaml/fault.hpp"

namespace skald::yaml {

template <typename T>
std::string packed(const T& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

struct SpeltNumber {
  std::optional<std::string> bytes;  // As msgpack; nothing if it is no number, or does not fit.
  bool overflows = false;
};

SpeltNumber read_number(std::string_view spelling);

// As msgpack, typed by the core schema of YAML 1.2.
std::string packed_plain_scalar(std::string_view spelling, Position at);

// Nothing unless all of `digits` are hexadecimal.
std::optional<std::uint32_t> hexadecimal(std::string_view digits);

// Without spaces, tabs and line breaks at its ends.
std::string_view trimmed(std::string_view text);

// The characters in valid UTF-8.
std::size_t length_of(std::string_view text);

}  // namespace skald::yaml
