#include "common/value.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "common/limits.hpp"
#include "common/names.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

// What a value's first byte says. Its length counts bytes, or the children of a list or map.
struct Marker {
  Type type = Type::nil;
  std::uint8_t length_bytes = 0;  // The length follows in this many bytes...
  std::uint8_t length = 0;        // ...and this is added to it.
  std::uint8_t values_per_unit = 0;
};

constexpr auto meanings = [] {
  std::array<Marker, 256> table{};
  table.fill({Type::integer});
  const auto byte = [](int number) { return static_cast<std::uint8_t>(number); };
  for (int n = 0; n < 16; ++n) table[0x80 + n] = {Type::map, 0, byte(n), 2};
  for (int n = 0; n < 16; ++n) table[0x90 + n] = {Type::list, 0, byte(n), 1};
  for (int n = 0; n < 32; ++n) table[0xa0 + n] = {Type::text, 0, byte(n)};
  table[0xc0] = {Type::nil};
  table[0xc2] = table[0xc3] = {Type::boolean};
  for (int n = 0; n < 3; ++n) table[0xc4 + n] = {Type::binary, byte(1 << n)};
  for (int n = 0; n < 3; ++n) table[0xc7 + n] = {Type::extension, byte(1 << n), 1};
  for (int n = 0; n < 2; ++n) table[0xca + n] = {Type::floating, 0, byte(4 << n)};
  for (int n = 0; n < 8; ++n) table[0xcc + n] = {Type::integer, 0, byte(1 << (n % 4))};
  for (int n = 0; n < 5; ++n) table[0xd4 + n] = {Type::extension, 0, byte(1 + (1 << n))};
  for (int n = 0; n < 3; ++n) table[0xd9 + n] = {Type::text, byte(1 << n)};
  for (int n = 0; n < 2; ++n) table[0xdc + n] = {Type::list, byte(2 << n), 0, 1};
  for (int n = 0; n < 2; ++n) table[0xde + n] = {Type::map, byte(2 << n), 0, 2};
  return table;
}();

std::uint8_t first_byte(std::string_view bytes) { return static_cast<std::uint8_t>(bytes.front()); }

const Marker& marker_of(std::string_view bytes) { return meanings[first_byte(bytes)]; }

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

std::uint64_t length_of(std::string_view bytes) {
  const Marker& marker = marker_of(bytes);
  return marker.length + big_endian({bytes.data() + 1, marker.length_bytes});
}

std::string_view after_header(std::string_view bytes) {
  bytes.remove_prefix(1U + marker_of(bytes).length_bytes);
  return bytes;
}

std::optional<std::string_view> body_if(Type type, std::string_view bytes) {
  if (marker_of(bytes).type != type) return std::nullopt;
  return after_header(bytes);
}

template <typename Element>
Children<Element> children_if(Type type, std::string_view bytes) {
  if (marker_of(bytes).type != type) return {};
  return {after_header(bytes), static_cast<std::uint32_t>(length_of(bytes))};
}

struct Integer {
  std::uint64_t bits;
  bool negative;
};

Integer read_integer(std::string_view bytes) {
  const std::string_view body = bytes.size() == 1 ? bytes : bytes.substr(1);
  const bool negative = first_byte(bytes) >= markers::first_signed && first_byte(body) >= 0x80;
  const std::uint64_t sign_extension = negative && body.size() < 8 ? ~std::uint64_t{} << (8 * body.size()) : 0;
  return {big_endian(body) | sign_extension, negative};
}

double read_floating(std::string_view bytes) {
  const std::uint64_t bits = big_endian(bytes.substr(1));
  return bytes.size() == 5 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace

std::string_view describe(Type type) {
  return names<Type>("nil", "a boolean", "an integer", "a float", "text", "binary", "a list", "a map", "an extension")
      .of(type);
}

// Each step must wait for the size of the one before, so the common sizes are told by branches, and not by the table.
std::size_t Value::size_of_any(std::string_view bytes) {
  std::uint64_t size = 0;
  for (std::uint64_t values = 1; values > 0; --values) {
    if (size >= bytes.size()) return 0;
    const std::string_view rest{bytes.data() + size, bytes.size() - size};
    const std::size_t first = first_byte(rest);
    if (is_short_text(rest)) {
      size += 1 + first - markers::first_text;
    } else if (first < markers::first_text) {
      ++size;
      if (first >= markers::first_map) values += (first & 0xf) * (first < markers::first_list ? 2 : 1);
    } else if (first == markers::text8 && rest.size() > 1) {
      size += 2 + first_byte(rest.substr(1));
    } else {
      const Marker& marker = marker_of(rest);
      if (first == markers::never_used || rest.size() <= marker.length_bytes) return 0;
      const std::uint64_t length = length_of(rest);
      if (length > rest.size()) return 0;
      size += 1U + marker.length_bytes + (marker.values_per_unit == 0 ? length : 0);
      values += length * marker.values_per_unit;
    }
  }
  return size <= bytes.size() ? size : 0;
}

Value::Header Value::header_of(Type type, std::string_view bytes) {
  if (bytes.empty() || marker_of(bytes).type != type || bytes.size() <= marker_of(bytes).length_bytes) return {};
  return {1U + marker_of(bytes).length_bytes, static_cast<std::uint32_t>(length_of(bytes))};
}

Result<Value> Value::parse(std::string_view bytes) {
  const auto value = take(bytes);
  if (!value) return refuse(Code::bad_request, "not msgpack, or cut short");
  if (!bytes.empty())
    return refuse(Code::bad_request, "not one msgpack value: {} bytes follow the first", bytes.size());
  return *value;
}

constinit const std::array<Type, 256> Value::types = [] {
  std::array<Type, 256> all{};
  std::ranges::transform(meanings, all.begin(), &Marker::type);
  return all;
}();

std::optional<bool> Value::boolean() const {
  if (type() != Type::boolean) return std::nullopt;
  return first_byte(bytes_) == markers::yes;
}

Value::Whole Value::any_whole(std::string_view bytes) {
  const auto ranged = [](std::uint64_t bits, bool negative) {
    return Whole{bits, negative ? Whole::negative : bits >> 63 == 0 ? Whole::small : Whole::large};
  };
  if (marker_of(bytes).type == Type::integer) {
    const auto [bits, negative] = read_integer(bytes);
    return ranged(bits, negative);
  }
  if (marker_of(bytes).type != Type::floating) return {};
  const double number = read_floating(bytes);
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p64) return {};
  if (number < 0) return ranged(static_cast<std::uint64_t>(static_cast<std::int64_t>(number)), true);
  return ranged(static_cast<std::uint64_t>(number), false);
}

std::optional<double> Value::number() const {
  if (type() == Type::floating) return read_floating(bytes_);
  if (type() != Type::integer) return std::nullopt;
  const auto [bits, negative] = read_integer(bytes_);
  return negative ? static_cast<double>(static_cast<std::int64_t>(bits)) : static_cast<double>(bits);
}

std::string_view Value::body_of(std::string_view bytes) { return after_header(bytes); }

std::optional<std::string_view> Value::binary() const { return body_if(Type::binary, bytes_); }

std::optional<std::string_view> Value::extension() const { return body_if(Type::extension, bytes_); }

Children<Value> Value::elements() const { return children_if<Value>(Type::list, bytes_); }

Children<Entry> Value::entries() const { return children_if<Entry>(Type::map, bytes_); }

std::optional<Value> Value::find(std::string_view key) const {
  for (const Entry& entry : entries()) {
    if (entry.key.text() == key) return entry.value;
  }
  return std::nullopt;
}

Result<> check_payload(Value payload, std::string_view what) {
  std::string_view rest = payload.bytes();
  if (rest.size() > limits::payload_bytes) {
    return refuse(Code::too_large, "{} is {} bytes as msgpack; the limit is {} MiB", what, rest.size(),
                  limits::payload_bytes / limits::mib);
  }
  std::array<std::uint64_t, limits::nesting + 1> unread;  // Per open list or map; the root stands first.
  unread[0] = 1;
  for (std::size_t depth = 0; !rest.empty();) {
    while (unread[depth] == 0) --depth;
    --unread[depth];
    const Marker& marker = marker_of(rest);
    const std::uint64_t length = length_of(rest);
    rest = after_header(rest);
    if (marker.values_per_unit > 0) {
      if (depth == limits::nesting) {
        return refuse(Code::too_large, "{} is too deep; the limit of nesting is {}", what, limits::nesting);
      }
      unread[++depth] = length * marker.values_per_unit;
      continue;
    }
    if (marker.type == Type::text && !is_utf8(rest.substr(0, length))) {
      return refuse(Code::bad_request, "{} holds text that is not UTF-8; send such bytes as binary", what);
    }
    rest.remove_prefix(length);
  }
  return {};
}

}  // namespace skald
