#include "common/json.hpp"

#include <cmath>

#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/text.hpp"
#include "common/writer.hpp"

namespace skald {
namespace {

using Catch::Contains;

// The text after a trip through msgpack, or the refusal.
std::string through_msgpack(std::string_view json) {
  const auto bytes = from_json(json, "the input");
  return bytes ? to_json(Value::parse(*bytes).value()).value() : bytes.error().message;
}

std::string nested(std::string_view opening, std::string_view core, std::string_view closing, std::size_t depth) {
  std::string text;
  for (std::size_t level = 0; level < depth; ++level) text += opening;
  text += core;
  for (std::size_t level = 0; level < depth; ++level) text += closing;
  return text;
}

void write_any(Writer out, int depth) {
  const auto bytes = [] { return *rc::gen::arbitrary<std::string>(); };
  const auto kind = *rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 9 : 13));
  switch (kind) {
    case 0: return out.nil();
    case 1: return out.write(*rc::gen::arbitrary<bool>());
    case 2: return out.write(*rc::gen::arbitrary<std::int64_t>());
    case 3: return out.write(*rc::gen::arbitrary<std::uint64_t>());
    case 4: return out.write(*rc::gen::oneOf(rc::gen::arbitrary<double>(), rc::gen::element(-0.0, 2.0, HUGE_VAL)));
    case 5: return out.write(shortened(bytes(), 1000));
    case 6: return out.write(*rc::gen::element<std::string>("$binary", "$map", "$float", "$extension", "a"));
    case 7: return out.binary(bytes());
    case 8: return out.extension(*rc::gen::arbitrary<char>() + bytes());
    default: break;
  }
  const bool map = kind > 9;
  const auto size = *rc::gen::resize(100, rc::gen::inRange(0, 4));
  map ? out.map(size) : out.list(size);
  for (int child = 0; child < size * (map ? 2 : 1); ++child) write_any(out, depth - 1);
}

TEST_CASE("any value comes back from JSON byte for byte") {
  CHECK(rc::check([] {
    std::string bytes;
    write_any(Writer{bytes}, 3);
    RC_ASSERT(from_json(to_json(Value::trusted(bytes)).value(), "it").value() == bytes);
  }));
}

TEST_CASE("JSON comes back from msgpack as it was written") {
  const std::string_view json =
      GENERATE(R"({"z":1,"a":[true,null,"é\n"],"m":{}})", "[2.0,-0.0,1e+100,0.1]",
               "[18446744073709551615,-9223372036854775808,9007199254740993]", R"({"$binary":"AP8="})",
               R"({"$extension":[-1,"AAAAAQ=="]})", R"([{"$float":"nan"},{"$float":"-inf"}])", R"({"$map":[[1,"a"]]})",
               R"({"$map":[["$binary","only text"]]})", R"({"$map":[["a",1],["a",2]]})", R"({"$binary":1,"b":2})");
  CHECK(through_msgpack(json) == json);
}

TEST_CASE("JSON may have a byte order mark, CRLF and comments") {
  CHECK(through_msgpack("\xef\xbb\xbf// An order\r\n{\r\n\t\"a\": 1 /* one */\r\n}\r\n") == R"({"a":1})");
}

TEST_CASE("JSON that would be misread is refused with its cause") {
  CHECK_THAT(through_msgpack("{\n\"a\": }"), Contains("the input is not JSON") && Contains("line 2"));
  CHECK_THAT(through_msgpack(""), Contains("not JSON"));
  CHECK_THAT(through_msgpack("1 2"), Contains("not JSON"));
  CHECK_THAT(through_msgpack("1e999"), Contains("overflow"));
  CHECK_THAT(through_msgpack(std::string_view{"1\0002", 3}), Contains("not UTF-8"));
  CHECK_THAT(through_msgpack("\"\xe9\""), Contains("not UTF-8"));
  CHECK_THAT(through_msgpack("18446744073709551616"), Contains("64 bits"));
  CHECK_THAT(through_msgpack("-9223372036854775809"), Contains("64 bits"));
  CHECK_THAT(through_msgpack(R"({"a":1,"b":2,"a":3})"), Contains("repeats the key 'a'"));
  CHECK_THAT(through_msgpack(R"({"$binary":"!"})"), Contains("base64"));
  CHECK_THAT(through_msgpack(R"({"$extension":[128,""]})"), Contains("-128 to 127"));
  CHECK_THAT(through_msgpack(R"({"$float":1})"), Contains("nan"));
  CHECK_THAT(through_msgpack(R"({"$map":[[1]]})"), Contains("pairs"));
  CHECK_THAT(through_msgpack(R"({"$map":{}})"), Contains("pairs"));
}

TEST_CASE("JSON is held to the limits of a payload") {
  const std::string deepest = nested(R"({"$map":[[1,)", R"({"$extension":[1,""]})", "]]}", limits::nesting);
  CHECK(through_msgpack(deepest) == deepest);
  CHECK_THAT(through_msgpack(nested("[", "", "]", limits::nesting + 1)), Contains("nesting"));
  CHECK_THAT(through_msgpack(std::string(1'000'000, '[')), Contains("nesting"));
  CHECK_THAT(through_msgpack('"' + std::string(limits::payload_bytes, 'x') + '"'), Contains("4 MiB"));
  CHECK_FALSE(to_json(Value::parse(std::string(100'000, '\x91') + '\x01').value()));
}

}  // namespace
}  // namespace skald
