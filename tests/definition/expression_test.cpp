// The language: what each expression gives, or why it is refused.
#include <rapidcheck.h>

#include "tests/definition/world.hpp"

namespace skald::definition {
namespace {

using Catch::Contains;

void check_all(const std::vector<Case>& cases) {
  World world;
  for (const Case& each : cases) {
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
  CHECK(world.show("{'$${key}': 'order #${id}'}") == R"({"${key}":"order #s-1"})");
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
  for (const Case& each : std::vector<Case>{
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

}  // namespace
}  // namespace skald::definition
