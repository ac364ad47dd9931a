#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/json.hpp"
#include "common/limits.hpp"
#include "orchestrator/definition/definition.hpp"
#include "orchestrator/definition/source.hpp"
#include "tests/definition/samples.hpp"

namespace skald::definition {
namespace {

using Catch::Contains;
using test::repeated;

std::string json(const std::string& text) { return from_json(text, "a sample").value(); }

// As the `input` of a step with `each` that follows all the others.
Result<Expression> compile_input(const std::string& yaml) {
  return compile(R"(
saga: t
steps:
- {name: done, signal: a}
- {name: skipped, signal: a}
- {name: check-stock, signal: a}
- {name: count, signal: a}
- {name: orders.create, signal: a}
- {name: some, action: a, read_only: true, each: [], optional: true}
- {name: all, action: a, read_only: true, each: []}
- name: last
  action: a
  read_only: true
  each: []
  input: )" + yaml)
      .map([](const auto& definition) { return *definition->steps.back().input; });
}

std::string as_yaml(const std::string& text) { return *to_json(Value::trusted(packed(text))); }

Expression compiled(const std::string& yaml) {
  const auto expression = compile_input(yaml);
  if (!expression) FAIL(expression.error().message);
  return *expression;
}

struct World {
  std::string input = json(R"({
    "who": "Li", "n": 7, "price": 2.0, "vip": true, "nothing": null, "order-id": 5, "secret": "hunter2",
    "address": {"city": "Recife"}, "tags": ["a", "b"], "bytes": {"$binary": "AP8="}, "nan": {"$float": "nan"},
    "by_number": {"$map": [[1, "one"], [[2], "two"]]}})");
  std::string item = json(R"({"sku": "pen"})");
  test::Outputs outputs;
  std::string storage;

  World() {
    outputs.packed = {{0, json(R"({"x": 1})")},   {2, json("20")},    {3, json("30")}, {4, json("40")},
                      {5, json(R"([null, {}])")}, {6, json("[null]")}};
  }

  Result<Value> evaluate(const Expression& expression, Memo* memo = nullptr, std::uint32_t index = 1) {
    return expression.evaluate({"s-1", Value::trusted(input), outputs, Value::trusted(item), index, memo}, storage);
  }

  // As JSON, or else the error's message. A memo, fresh or used, must make no difference.
  std::string show(const std::string& yaml) {
    const Expression expression = compiled(yaml);
    const auto show_with = [&](Memo* memo) {
      const auto value = evaluate(expression, memo);
      return value ? *to_json(*value) : value.error().message;
    };
    Memo memo;
    std::string shown = show_with(nullptr);
    if (show_with(&memo) != shown || show_with(&memo) != shown) FAIL("a memo changes " << yaml);
    return shown;
  }

  std::string calculate(const std::string& expression) { return show(as_yaml("${" + expression + "}")); }
};

struct Sample {
  std::string given, expected;
};

void check_all(const std::vector<Sample>& cases) {
  World world;
  for (const Sample& each : cases) {
    CAPTURE(each.given);
    CHECK(world.calculate(each.given) == each.expected);
  }
}

void check_true(const std::vector<std::string>& claims) {
  for (const std::string& claim : claims) check_all({{claim, "true"}});
}

TEST_CASE("paths") {
  check_all({
      {"id", R"("s-1")"},
      {" input . address [ 'city' ] ", R"("Recife")"},
      {"input.tags[index]", R"("b")"},
      {"input.tags[0.0]", R"("a")"},
      {"item.sku", R"("pen")"},
      {"input['order-id']", "5"},
      {"input.by_number[1.0] + input.by_number[[2]]", R"("onetwo")"},
      {"steps.done.x", "1"},
      {"steps['orders.create']", "40"},
      {"steps.check-stock-steps.count-1", "-11"},
      {"input.n-index", "6"},
      {"(input.tags + ['c'])[2]", R"("c")"},
      {"{'a': [id]}.a[0]", R"("s-1")"},
  });
}

TEST_CASE("a skipped step or item is nil to any depth, and no other nil is") {
  check_all({
      {"steps.skipped", "null"},
      {"steps.skipped.a[0].b", "null"},
      {"(true ? steps.skipped : 1).a", "null"},
      {"steps.skipped.approved != false", "true"},
      {"steps.some[0].a.b", "null"},
      {"steps.some[1].a", "steps.some[1].a is missing"},
      {"steps.all[0].a", "steps.all[0].a is missing: steps.all[0] is nil"},
      {"input.nothing.a", "input.nothing.a is missing: input.nothing is nil"},
  });
}

TEST_CASE("literals") {
  check_all({
      {"[true, null, -9223372036854775808, 18446744073709551615u, 0x1e+1, -0x10]",
       "[true,null,-9223372036854775808,18446744073709551615,31,-16]"},
      {"[2.0, 1e3, .5, 25e-1,]", "[2.0,1000.0,0.5,2.5]"},
      {R"(['}', "it's", '\'\\\n\x41\u00e9\U0001F600'])", R"(["}","it's","'\\\nAé😀"])"},
      {"{'a': {}, 'b': index}", R"({"a":{},"b":1})"},
  });
}

TEST_CASE("arithmetic") {
  check_all({
      {"[1 + 2 * 3, (1 + 2) * 3, 10 - 3 - 2, 1 -1, --2, -input.n]", "[7,9,5,0,2,-7]"},
      {"[7 / 2, -7 / 2, -7 % 2, 7 / 2.0, 7.5 % 2, input.price * 2, -input.price]", "[3,-3,-1,3.5,1.5,4.0,-2.0]"},
      {"[input.who + '!', input.tags + [] + [1]]", R"(["Li!",["a","b",1]])"},
      {"[18446744073709551615 - 1, -9223372036854775808 % -1]", "[18446744073709551614,0]"},
      {"9223372036854775807 + 1", "9223372036854775807 + 1 overflows a 64-bit integer"},
      {"-9223372036854775808 / -1", "-9223372036854775808 / -1 overflows a 64-bit integer"},
      {"-(-9223372036854775808)", "-(-9223372036854775808) overflows a 64-bit integer"},
      {"0xffffffffffffffff * 0xffffffffffffffff", "0xffffffffffffffff * 0xffffffffffffffff overflows a 64-bit integer"},
      {"1e308 * 10", "1e308 * 10 overflows a float"},
      {"input.n / 0", "input.n / 0 divides by zero"},
      {"1 % 0", "1 % 0 divides by zero"},
      {"1.0 / -0.0", "1.0 / -0.0 divides by zero"},
  });
}

TEST_CASE("integers agree with the machine's checked arithmetic") {
  World world;
  const Expression sum = compiled("${input[0] + input[1]}");
  const Expression product = compiled("${input[0] * input[1]}");
  const Expression less = compiled("${input[0] < input[1]}");
  CHECK(rc::check([&](std::int64_t left, std::int64_t right) {
    world.input = json(fmt::format("[{}, {}]", left, right));
    const auto result = [&](const Expression& expression) { return world.evaluate(expression).value_or(Value{}); };
    std::int64_t exact = 0;
    const auto unless = [&](bool overflows) { return overflows ? std::nullopt : std::optional{exact}; };
    RC_ASSERT(result(sum).integer() == unless(__builtin_add_overflow(left, right, &exact)));
    RC_ASSERT(result(product).integer() == unless(__builtin_mul_overflow(left, right, &exact)));
    RC_ASSERT(result(less).boolean() == (left < right));
  }));
}

TEST_CASE("comparisons are exact, and equality takes any two types") {
  check_true({
      "1 < 2 && 2 <= 2.0 && 3 > 2.5 && 3 >= 3 && !(2 < 2) && !(2 > 2)",
      "'a' < 'b' && 'a' < 'ab' && 'z' < 'é'",
      "9007199254740993 > 9007199254740992.0 && 9007199254740993 != 9007199254740992.0",
      "9223372036854775807 < 9223372036854775808.0 && 9223372036854775808 == 9223372036854775808.0",
      "-1 < 18446744073709551615 && -1 != 18446744073709551615 && 18446744073709551615 < 18446744073709551616.0",
      "!(input.nan < 1) && !(input.nan >= 1) && input.nan != 1",
      "1 != '1' && null != false && [] != {} && input.bytes != '' && input.nothing == null",
      "{'a': [1], 'b': 2} == {'b': 2.0, 'a': [1.0]} && [1, 2] != [2, 1] && [1] != [1, 1]",
      "'a' in input.tags && 2.0 in [1, 2] && [1] in [[1]] && !('c' in input.tags) && !(1 in ['1'])",
      "'city' in input.address && !('Recife' in input.address)",
      "1 + 1 == 2 == true",
  });
}

TEST_CASE("logic stops as soon as the answer is known") {
  check_true({
      "true || input.missing",
      "!(false && 1 / 0)",
      "true ? true : input.missing",
      "false ? input.missing : false ? false : true",
      "true || false && false",
  });
}

TEST_CASE("has and size") {
  check_true({
      "has(input.who) && has(input.nothing) && has(input.tags[1]) && has(steps.done) && has(steps.some[1])",
      "!has(input.missing.a.b) && !has(input.nothing.a) && !has(input.who.a) && !has(input.tags[2])",
      "!has(steps.skipped) && !has(steps.skipped.a) && !has(steps.some[0])",
      "size('né😀') == 3 && size(input.bytes) == 2 && size(input.tags) == 2 && input.address.size() == 1",
  });
}

TEST_CASE("an error names the path, and shows no value") {
  check_all({
      {"input.adress.city", "input.adress is missing; did you mean 'address'?"},
      {"input[input.secret]", "input[input.secret] is missing"},
      {"input.tags[input.n]", "input.tags[input.n] is missing: input.tags is a list of 2"},
      {"input.tags[-1]", "input.tags[-1] is missing: input.tags is a list of 2"},
      {"input.secret.a", "input.secret.a is missing: input.secret is text"},
      {"input.secret > 1", "input.secret is text and 1 is an integer, but '>' needs two numbers or two texts"},
      {"id + 1", "id is text and 1 is an integer, but '+' needs two numbers, two texts or two lists"},
      {"id * 2", "id is text and 2 is an integer, but '*' needs two numbers"},
      {"-id", "id is text, but '-' needs a number"},
      {"true && input.n", "input.n is an integer, but '&&' needs a boolean"},
      {"input.nothing ? 1 : 2", "input.nothing is nil, but '?:' needs a boolean"},
      {"1 in id", "id is text, but 'in' needs a list or a map"},
      {"size(input.n)", "input.n is an integer, but 'size()' needs text, binary, a list or a map"},
  });
}

TEST_CASE("templates") {
  World world;
  CHECK(world.show("${input.who} pays ${input.price}+${0.1}, ${input.vip}${-1}") == R"("Li pays 2+0.1, true-1")");
  CHECK(world.show("$${id} costs $5, ${'$'}${input.n}") == R"("${id} costs $5, $7")");
  CHECK(world.show("' ${input.n}'") == R"(" 7")");
  CHECK(world.show("{a: ['${id}', 1, {b: '${index}'}], c: ''}") == R"({"a":["s-1",1,{"b":1}],"c":""})");
  CHECK_THAT(world.show("for ${input.nothing}"), Contains("input.nothing is nil, but only text, numbers and booleans"));
}

TEST_CASE("values pass through untouched, and a path copies nothing") {
  using namespace std::string_literals;
  World world;
  // A float32, a 1 in 64 bits, an extension, binary, a map with a nil key, and text that looks like an expression.
  world.input = "\x96\xca\x40\0\0\0\xcf\0\0\0\0\0\0\0\1\xd4\xff\1\xc4\1\xff\x81\xc0\x90\xa5${id}"s;
  CHECK(world.evaluate(compiled("{a: '${input}'}")).value()["a"].bytes() == world.input);
  CHECK(world.evaluate(compiled("${[] + input}")).value().bytes() == world.input);
  CHECK(world.evaluate(compiled("${input[5]}")).value().bytes().end() == world.input.data() + world.input.size());
}

TEST_CASE("a malformed expression is refused with its cause") {
  for (const Sample& each : std::vector<Sample>{
           {"${}", "expected a value but found '}'"},
           {"${input", "a '${' is not closed"},
           {"${'a}", "a quote is not closed"},
           {"${(1}", "expected ')' but found '}'"},
           {"${true ? 1}", "expected ':'"},
           {"${input é}", "found 'é'"},
           {"${input.a = 1}", "did you mean '=='?"},
           {"${input.a and true}", "did you mean '&&'?"},
           {"${not input.a}", "did you mean '!'?"},
           {"${input == nil}", "did you mean 'null'?"},
           {"${input == gold}", "text needs quotes"},
           {"${done.x}", "did you mean 'steps.done'?"},
           {"${input.tags[${index}]}", "needs no second ${...}"},
           {"${input.tags.0}", "an index is written [0]"},
           {"${input.order-id}", R"(is written ["order-id"])"},
           {"${input.first-name}", R"(is written ["first-name"])"},
           {"${steps}", "expected a step's name"},
           {"${steps[id]}", "expected a step's name in quotes"},
           {"${steps.check-stok}", "there is no step 'check-stok'; did you mean 'check-stock'?"},
           {"${steps.orders.create}", R"(is read as steps["orders.create"])"},
           {"${len(input)}", "unknown function 'len'"},
           {"${input.contains('a')}", "unknown function 'contains'"},
           {"${has(input)}", "has() takes a field"},
           {"${30s}", "'30s' is not a number"},
           {"${18446744073709551616}", "does not fit in 64 bits"},
           {R"(${'\d'})", "is not an escape"},
           {R"(${'\ud800'})", "is not an escape"},
           {"${{id: 1}}", "a map's key must be a literal"},
           {"${{1: 1, 1.0: 2}}", "the key '1.0' is repeated"},
       }) {
    CAPTURE(each.given);
    const auto expression = compile_input(as_yaml(each.given));
    CHECK_THAT(expression ? "accepted" : expression.error().message, Contains(each.expected));
  }
}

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
