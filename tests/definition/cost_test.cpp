// What an evaluation may cost, alone and for each item of an `each`.
#include "common/limits.hpp"
#include "tests/definition/world.hpp"

namespace skald::definition {
namespace {

TEST_CASE("evaluation is bounded") {
  World world;
  world.input = packed(std::string(limits::payload_bytes - 100, 'x'));
  const auto is_too_large = [&](const std::string& yaml) {
    const auto value = world.evaluate(compiled(yaml));
    return !value && value.error().code == Code::too_large;
  };
  CHECK(!is_too_large("['${input}']"));
  CHECK(is_too_large("[" + repeated("'${input}',", 1'000) + "]"));
  CHECK(is_too_large(repeated("${input}", 1'000)));
  CHECK(is_too_large("${input" + repeated("+input", 100) + "}"));
  CHECK(is_too_large("${[" + repeated("size([input]),", 1'000) + "]}"));
  CHECK(is_too_large("${[" + repeated("input<input,", 1'000) + "]}"));

  world.input = repeated("\x91", limits::nesting) + "\xc0";
  CHECK(!is_too_large("${input}"));
  CHECK(is_too_large("['${input}']"));
}

// {items: [0, 1, ...], prices: {k0: 0, k1: 2, ...}, last: -1}
std::string long_input(std::uint32_t count) {
  std::string bytes;
  MapWriter map{bytes};
  Writer out = map.key("items");
  out.list(count);
  for (std::uint32_t index = 0; index < count; ++index) out.write(index);
  map.key("prices").map(count);
  for (std::uint32_t index = 0; index < count; ++index) {
    out.write(fmt::format("k{}", index));
    out.write(2 * index);
  }
  map.field("last", -1);
  return bytes;
}

TEST_CASE("a memo serves every item of a long list") {
  World world;
  const auto count = static_cast<std::uint32_t>(limits::each_items);
  world.input = long_input(count);
  world.outputs.packed[6] = Value::trusted(world.input)["items"].bytes();
  const Expression expression = compiled(
      "${[input.last, size(input.items), input.items[index], steps.all[index], input.prices[item],"
      " index * 2.0 in input.items, has(input.items[index + 1]), item == input.prices]}");
  Memo memo;
  std::uint32_t right = 0;
  for (std::uint32_t index = 0; index < count; ++index) {
    world.item = packed(fmt::format("k{}", index));
    const std::string expected = fmt::format("[-1,{0},{1},{1},{2},{3},{4},false]", count, index, 2 * index,
                                             2 * index < count, index + 1 < count);
    if (*to_json(world.evaluate(expression, &memo, index).value()) == expected) ++right;
  }
  CHECK(right == count);
  CHECK(world.outputs.reads == 1);

  const Expression failing = compiled("${[item, steps.done.missing]}");
  CHECK((!world.evaluate(failing, &memo) && !world.evaluate(failing, &memo)));
  CHECK(world.outputs.reads == 2);
}

TEST_CASE("beside a large value that all items share, each item is still held to the limits") {
  World world;
  world.input = long_input(1'000);
  const Expression expression =
      compiled(GENERATE("{all: '${input}', mine: ['${item}']}", "${[input] + [[item]]}", "${[[item]] + [input]}"));
  Memo memo;
  const auto fits = [&](std::string item) {
    world.item = std::move(item);
    return world.evaluate(expression, &memo).has_value();
  };
  CHECK(fits(packed("first")));
  CHECK(fits(repeated("\x91", limits::nesting - 2) + "\xc0"));
  CHECK(!fits(repeated("\x91", limits::nesting - 1) + "\xc0"));
  CHECK(!fits(packed(std::string(limits::payload_bytes - 100, 'x'))));
}

TEST_CASE("a list that is joined for an item is held to the limit to the byte") {
  World world;
  world.input = "\x91" + packed(std::string(limits::payload_bytes - 7, 'x'));
  const Expression expression = compiled("${input + [item]}");
  Memo memo;
  world.item = packed(1);
  CHECK(world.evaluate(expression, &memo).value().bytes().size() == limits::payload_bytes);
  world.item = packed(200);
  CHECK(!world.evaluate(expression, &memo));
}

TEST_CASE("one expression may read a large value many times") {
  World world;
  world.input = long_input(10'000);
  const std::string reads = repeated("input.last, input.prices.k9999, input.items == input.items,", 1'000);
  CHECK(world.calculate("[" + reads + "0]") == "[" + repeated("-1,19998,true,", 1'000) + "0]");
}

}  // namespace
}  // namespace skald::definition
