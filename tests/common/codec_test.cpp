// Value and Writer, with msgpack-cxx as the oracle.
#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include <catch2/catch.hpp>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>
#include <rapidcheck.h>

#include "common/limits.hpp"
#include "common/writer.hpp"

namespace skald {
namespace {

using namespace std::string_literals;
using Object = msgpack::object;
namespace kind = msgpack::type;

int below(int bound) { return *rc::gen::resize(100, rc::gen::inRange(0, bound)); }

std::string any_bytes() { return *rc::gen::container<std::string>(rc::gen::resize(100, rc::gen::arbitrary<char>())); }

std::string header(int marker, std::uint64_t number, int width) {
  std::string bytes(1, static_cast<char>(marker));
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

// Any value in any of its legal spellings, not just the shortest.
std::string any_msgpack(int depth) {
  const int power = below(3);
  const auto bits = *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>());
  switch (below(depth == 0 ? 9 : 14)) {
    case 0: return header(*rc::gen::element(0xc0, 0xc2, 0xc3), 0, 0);
    case 1: return header(below(160) - 32, 0, 0);
    case 2: return header(0xcc + power + 1, bits, 2 << power);
    case 3: return below(4) == 0 ? header(0xcc + 4 * below(2), bits, 1) : header(0xd0 + power + 1, bits, 2 << power);
    case 4: return below(2) == 0 ? header(0xca, bits, 4) : header(0xcb, bits, 8);
    case 5: return header(0xa0 + power, 0, 0) + std::string(power, 'a');
    case 6: return header(0xd4 + 2 * power, bits, 1) + std::string(1 << 2 * power, 'e');
    case 7:
    case 8: {
      const int family = *rc::gen::element(0xc4, 0xc7, 0xd9);  // Binary, extension and text.
      const std::string body = any_bytes();
      return header(family + power, body.size(), 1 << power) + (family == 0xc7 ? header(below(256), 0, 0) : "") + body;
    }
    default: break;
  }
  const int map = below(2), size = below(4);
  std::string bytes =
      power == 0 ? header(0x90 - 16 * map + size, 0, 0) : header(0xdb + 2 * map + power, size, 1 << power);
  for (int child = 0; child < size << map; ++child) bytes += any_msgpack(depth - 1);
  return bytes;
}

// Nothing unless the bytes are exactly one value.
std::optional<msgpack::object_handle> oracle(std::string_view bytes) {
  const std::size_t most = bytes.size() + 1;
  try {
    std::size_t read = 0;
    auto handle = msgpack::unpack(bytes.data(), bytes.size(), read, nullptr, nullptr, {most, most, most, most, most});
    if (read == bytes.size()) return handle;
  } catch (const msgpack::unpack_error&) {
  }
  return std::nullopt;
}

std::span<const Object> elements_of(const Object& list) { return {list.via.array.ptr, list.via.array.size}; }

std::span<const msgpack::object_kv> entries_of(const Object& map) { return {map.via.map.ptr, map.via.map.size}; }

bool agrees(Value value, const Object& object);

template <typename Ours, typename Theirs>
bool all_agree(Children<Ours> ours, std::span<const Theirs> theirs) {
  if (ours.size() != theirs.size()) return false;
  for (auto next = theirs.begin(); const Ours& child : ours) {
    if constexpr (std::is_same_v<Ours, Entry>) {
      if (!agrees(child.key, next->key) || !agrees(child.value, next->val)) return false;
    } else if (!agrees(child, *next)) {
      return false;
    }
    ++next;
  }
  return true;
}

bool agrees(Value value, const Object& object) {
  const auto& via = object.via;
  switch (object.type) {
    case kind::NIL: return value.is_nil() && value.type() == Type::nil;
    case kind::BOOLEAN: return value.boolean() == via.boolean;
    case kind::POSITIVE_INTEGER:
      return value.type() == Type::integer && value.natural() == via.u64 &&
             value.integer() == (via.i64 < 0 ? std::nullopt : std::optional{via.i64});
    case kind::NEGATIVE_INTEGER: return value.type() == Type::integer && value.integer() == via.i64 && !value.natural();
    case kind::FLOAT32:
    case kind::FLOAT64:
      return value.type() == Type::floating &&
             (std::isnan(via.f64) ? std::isnan(*value.number()) : value.number() == via.f64);
    case kind::STR: return value.text() == std::string_view{via.str.ptr, via.str.size} && !value.binary();
    case kind::BIN: return value.binary() == std::string_view{via.bin.ptr, via.bin.size} && !value.text();
    case kind::EXT: return value.extension() == std::string_view{via.ext.ptr, via.ext.size + 1};
    case kind::ARRAY: return value.type() == Type::list && all_agree(value.elements(), elements_of(object));
    case kind::MAP: return value.type() == Type::map && all_agree(value.entries(), entries_of(object));
  }
  return false;
}

bool read_alike(std::string_view bytes) {
  // On the heap and of the exact size, so that a sanitizer sees a read past the end.
  const std::vector<char> exact(bytes.begin(), bytes.end());
  const Result<Value> ours = Value::parse({exact.data(), exact.size()});
  const auto theirs = oracle(bytes);
  return ours && theirs ? agrees(*ours, theirs->get()) : !ours && !theirs;
}

TEST_CASE("Value reads every spelling of a value, and no part of one") {
  CHECK(rc::check([] {
    const std::string bytes = any_msgpack(3);
    RC_ASSERT(oracle(bytes).has_value());
    RC_ASSERT(read_alike(bytes));
    RC_ASSERT(!Value::parse(bytes + '\xc0'));
    for (std::size_t size = 0; size < bytes.size(); ++size) RC_ASSERT(!Value::parse(bytes.substr(0, size)));
  }));
}

TEST_CASE("Value accepts damaged and random bytes only if they are msgpack") {
  CHECK(rc::check([] {
    RC_ASSERT(read_alike(any_bytes()));
    const std::string whole = any_msgpack(3);
    for (int trial = 0; trial < 20; ++trial) {
      std::string damaged = whole;
      damaged[below(static_cast<int>(whole.size()))] = static_cast<char>(below(256));
      RC_ASSERT(read_alike(damaged));
    }
  }));
  for (int marker = 0; marker < 256; ++marker) {
    for (int width = 0; width <= 8; ++width) {
      if (!read_alike(header(marker, 0, width)) || !read_alike(header(marker, UINT64_MAX, width))) FAIL(marker);
    }
  }
}

TEST_CASE("take() leaves what follows a value, and everything if there is none") {
  std::string_view bytes = "\x92\x01\x02\xa1x\x92\x01";
  CHECK(Value::take(bytes)->elements().size() == 2);
  CHECK(Value::take(bytes)->text() == "x");
  CHECK_FALSE(Value::take(bytes));
  CHECK(bytes == "\x92\x01");
}

template <typename T>
std::string written(const T& value) {
  std::string bytes;
  Writer{bytes}.write(value);
  return bytes;
}

TEST_CASE("take_visiting() takes what take() does, and shows the entries that entries() has") {
  const auto takes_alike = [](std::string_view bytes) {
    std::string_view plain_rest = bytes;
    std::string shown, expected;
    const auto visited =
        Value::take_visiting(bytes, [&](Value key, Value value) { shown.append(key.bytes()).append(value.bytes()); });
    const auto plain = Value::take(plain_rest);
    if (!plain || !visited) return !plain && !visited && bytes == plain_rest;
    for (const Entry& entry : plain->entries()) expected.append(entry.key.bytes()).append(entry.value.bytes());
    return visited->bytes() == plain->bytes() && bytes == plain_rest && shown == expected;
  };
  CHECK(rc::check([&] {
    const std::string map = '\x82' + any_msgpack(1) + any_msgpack(2) + any_msgpack(1) + any_msgpack(2);
    for (const std::string& whole : {map + any_bytes(), any_msgpack(3)}) {
      for (std::size_t size = 0; size <= whole.size(); ++size) RC_ASSERT(takes_alike(whole.substr(0, size)));
      std::string damaged = whole;
      damaged[below(static_cast<int>(whole.size()))] = static_cast<char>(below(256));
      RC_ASSERT(takes_alike(damaged));
    }
  }));
}

TEST_CASE("a float counts as an integer only if it is whole and fits") {
  const auto integer = [](double number) { return Value::trusted(written(number)).integer(); };
  const auto natural = [](double number) { return Value::trusted(written(number)).natural(); };
  CHECK(integer(-3.0) == -3);
  CHECK(integer(-0x1p63) == INT64_MIN);
  CHECK(natural(-0.0) == 0);
  CHECK(natural(0x1p63) == std::uint64_t{1} << 63);
  for (const double number : {0.5, 0x1p63, -0x1p64, HUGE_VAL, std::nan("")}) CHECK_FALSE(integer(number));
  for (const double number : {-1.0, 0x1p64}) CHECK_FALSE(natural(number));
}

void copy(Writer out, Value value) {
  switch (value.type()) {
    case Type::nil: return out.nil();
    case Type::boolean: return out.write(*value.boolean());
    case Type::integer: return value.natural() ? out.write(*value.natural()) : out.write(*value.integer());
    case Type::floating: return out.write(*value.number());
    case Type::text: return out.write(*value.text());
    case Type::binary: return out.binary(*value.binary());
    case Type::extension: return out.extension(*value.extension());
    case Type::list: out.list(value.elements().size()); break;
    case Type::map: out.map(value.entries().size());
  }
  for (const Value element : value.elements()) copy(out, element);
  for (const Entry& entry : value.entries()) {
    copy(out, entry.key);
    copy(out, entry.value);
  }
}

TEST_CASE("Writer writes what it is given") {
  CHECK(rc::check([] {
    const std::string original = any_msgpack(3);
    std::string bytes;
    copy(Writer{bytes}, Value::trusted(original));
    RC_ASSERT(agrees(Value::trusted(original), oracle(bytes).value().get()));
  }));
  CHECK(oracle(written(2.0))->get().type == kind::FLOAT64);
  CHECK(std::signbit(oracle(written(-0.0))->get().via.f64));
}

TEST_CASE("each writer gets its header right on both sides of every width") {
  const std::uint32_t size = GENERATE(0, 1, 2, 3, 4, 8, 15, 16, 17, 31, 32, 255, 256, 65'535, 65'536);
  const std::string body(size, '\1');
  std::string binary, extension, list, map, fields;
  Writer{binary}.binary(body);
  Writer{extension}.extension('\xff' + body);
  Writer{list}.list(size);
  Writer{map}.map(size);
  CHECK(oracle(written(body)).value()->via.str.size == size);
  CHECK(oracle(binary).value()->via.bin.size == size);
  CHECK(oracle(extension).value()->via.ext.size == size);
  CHECK(oracle(list + body).value()->via.array.size == size);
  CHECK(oracle(map + body + body).value()->via.map.size == size);

  ListWriter batch;
  batch.next().write("dropped");
  batch.clear();
  for (std::uint32_t index = 0; index < size; ++index) batch.next().write(index);
  CHECK(oracle(batch.list().bytes()).value()->via.array.size == size);
  MapWriter entries{fields};
  for (std::uint32_t index = 1; index < size; ++index) entries.field("key", index);
  CHECK(oracle(fields).value()->via.map.size == std::max(size, 1U) - 1);
}

// Spelt in many ways, but drawn from few enough values that two are often equal.
std::string small_value(int depth) {
  const int number = below(2);
  switch (below(depth == 0 ? 5 : 12)) {
    case 0: return header(0xd0 + number, number, 1 << number);
    case 1: return header(0xca, std::bit_cast<std::uint32_t>(static_cast<float>(number)), 4);
    case 2: return *rc::gen::element(written(-0.0), written(0.5), written(true), "\xc0"s, "\x01"s);
    case 3: return *rc::gen::element("\xa1x"s, "\xd9\x01x"s, "\xc4\x01x"s, "\xc5\0\x01x"s);
    case 4: return *rc::gen::element("\xd4\x01x"s, "\xc7\x01\x01x"s, "\xd4\x02x"s);
    default: break;
  }
  const int map = below(2), size = 1 + number;
  std::string bytes = below(2) == 0 ? header(0x90 - 16 * map + size, 0, 0) : header(0xdc + 2 * map, size, 2);
  for (int child = 0; child < size << map; ++child) bytes += depth == 1 ? written(below(2)) : small_value(depth - 1);
  return bytes;
}

std::optional<long double> number_in(const Object& object) {
  if (object.type == kind::POSITIVE_INTEGER) return object.via.u64;
  if (object.type == kind::NEGATIVE_INTEGER) return object.via.i64;
  if (object.type == kind::FLOAT32 || object.type == kind::FLOAT64) return object.via.f64;
  return std::nullopt;
}

bool same(const Object& left, const Object& right) {
  if (number_in(left)) return number_in(left) == number_in(right);
  if (left.type != right.type) return false;
  if (left.type == kind::ARRAY) return std::ranges::equal(elements_of(left), elements_of(right), same);
  if (left.type != kind::MAP) return left == right;
  return std::ranges::is_permutation(entries_of(left), entries_of(right), [](const auto& one, const auto& other) {
    return same(one.key, other.key) && same(one.val, other.val);
  });
}

TEST_CASE("values are equivalent with map order aside and numbers by value") {
  CHECK(rc::check([] {
    std::vector<std::string> values;
    std::generate_n(std::back_inserter(values), 12, [] { return small_value(below(3)); });
    for (const std::string& left : values) {
      const std::string normal = canonical(Value::trusted(left));
      RC_ASSERT(same(oracle(normal).value().get(), oracle(left)->get()));
      RC_ASSERT(canonical(Value::trusted(normal)) == normal);
      for (const std::string& right : values) {
        const bool expected = same(oracle(left)->get(), oracle(right)->get());
        RC_ASSERT(equivalent(Value::trusted(left), Value::trusted(right)) == expected);
      }
    }
  }));
}

TEST_CASE("large numbers are compared exactly") {
  const auto equal = [](auto left, auto right) {
    return equivalent(Value::trusted(written(left)), Value::trusted(written(right)));
  };
  CHECK(equal(0x1p63, std::uint64_t{1} << 63));
  CHECK_FALSE(equal(0x1p53, (std::int64_t{1} << 53) + 1));
  CHECK_FALSE(equal(0x1p64, UINT64_MAX));
  CHECK_FALSE(equal(-1, UINT64_MAX));
}

std::size_t depth_of(const Object& object) {
  std::size_t deepest = 0;
  if (object.type == kind::ARRAY) {
    for (const Object& element : elements_of(object)) deepest = std::max(deepest, depth_of(element));
  } else if (object.type == kind::MAP) {
    for (const auto& entry : entries_of(object))
      deepest = std::max({deepest, depth_of(entry.key), depth_of(entry.val)});
  } else {
    return 0;
  }
  return deepest + 1;
}

std::string verdict_on(const std::string& bytes) {
  const Result<> checked = check_payload(Value::parse(bytes).value(), "it");
  return checked ? "ok" : fmt::format("{}: {}", name_of(checked.error().code), checked.error().message);
}

TEST_CASE("a payload is too deep just when it passes the limit, through keys and siblings too") {
  CHECK(rc::check([] {
    std::string bytes = small_value(3);
    for (int layers = 59 + below(8); layers > 0; --layers) {
      const std::string opening = *rc::gen::element("\x91"s, "\x81\x01"s, "\x81"s, "\x92\x80"s);
      bytes.insert(0, opening).append(opening == "\x81" ? "\x90" : "");
    }
    const bool too_deep = depth_of(oracle(bytes)->get()) > limits::nesting;
    RC_ASSERT(verdict_on(bytes) == (too_deep ? "too_large: it is too deep; the limit of nesting is 64" : "ok"));
  }));
  CHECK_THAT(verdict_on(std::string(1'000'000, '\x91') + '\1'), Catch::Contains("nesting"));
}

TEST_CASE("a payload is held to 4 MiB as msgpack, and its text to UTF-8") {
  constexpr std::size_t header_bytes = 5;
  CHECK(verdict_on(written(std::string(limits::payload_bytes - header_bytes, 'x'))) == "ok");
  CHECK_THAT(verdict_on(written(std::string(limits::payload_bytes - header_bytes + 1, 'x'))),
             Catch::StartsWith("too_large") && Catch::Contains("4 MiB"));
  CHECK(verdict_on("\x92\xc4\x01\xff\xd4\x01\xff") == "ok");
  CHECK_THAT(verdict_on("\x91\xa1\xff"), Catch::StartsWith("bad_request") && Catch::Contains("UTF-8"));
  CHECK_THAT(verdict_on("\x81\xa1\xff\x01"), Catch::Contains("UTF-8"));
}

}  // namespace
}  // namespace skald
