#include "common/yaml/yaml.hpp"

#include <catch2/catch.hpp>

#include "common/json.hpp"

namespace skald::yaml {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// As JSON with its keys in order, or else the refusal.
std::string reading_of(const std::string& source) {
  Faults faults;
  Yaml::Pointer root;
  faults.check([&] { root = read_yaml(source, {"the file", "'a'", "one map", "put it in quotes"}); });
  if (root) return to_json(Value::trusted(content_of(*root))).value();
  const Error error = std::move(faults).report("t.yaml");
  return fmt::format("{} {}", name_of(error.code), error.message);
}

void check_refusals(const Cases& cases, const std::string& code = "invalid_definition") {
  for (const auto& [source, cause] : cases) {
    CAPTURE(source.substr(0, 100));
    CHECK_THAT(reading_of(source), Catch::StartsWith(code) && Catch::Contains(cause));
  }
}

TEST_CASE("scalars follow the core schema of YAML 1.2, and JSON loads as JSON") {
  const Cases cases{
      {"[no, on, y, 1_000, 12:30, 2024-01-02, nan, inf, 1e, 0x, -0x1, +, .]",
       R"(["no","on","y","1_000","12:30","2024-01-02","nan","inf","1e","0x","-0x1","+","."])"},
      {"[~, Null, TRUE, false, '', 'null', \"1\", !!str 2]", R"([null,null,true,false,"","null","1","2"])"},
      {"[010, 0o10, 0x1f, +5, -0, 18446744073709551615, -9223372036854775808]",
       "[10,8,31,5,0,18446744073709551615,-9223372036854775808]"},
      {"[2.0, 1e3, .5, 1., -1.5E-1, +2e+1]", "[2.0,1000.0,0.5,1.0,-0.15,20.0]"},
      {"[-.inf, .NaN]", R"([{"$float":"-inf"},{"$float":"nan"}])"},
      {"{1: a, '1': b}", R"({"$map":[[1,"a"],["1","b"]]})"},
      {R"({"a":1,"b":[null,true,{}],"c":"\/\u00e9\u0000"})", R"({"a":1,"b":[null,true,{}],"c":"/é\u0000"})"},
      {R"({"\ud83d\ude00":"\\\uD83D\uDE00"})", R"({"😀":"\\😀"})"},
      {R"([\ud83d\ude00, '\ud83d\ude00', "\\ud83d\\ude00"])",
       R"(["\\ud83d\\ude00","\\ud83d\\ude00","\\ud83d\\ude00"])"},
      {"[&pair [1, 2], *pair]", "[[1,2],[1,2]]"},
      {"{'<<': 1, url: http://host/?a#b}", R"({"<<":1,"url":"http://host/?a#b"})"},
      {"kept # ${a comment}", R"("kept")"},
      {"order: 'order #${id}'", R"({"order":"order #${id}"})"},
  };
  for (const auto& [source, json] : cases) CHECK(reading_of(source) == json);
}

TEST_CASE("YAML's traps are explained") {
  check_refusals({
      {"# nothing", "t.yaml:1:1: the file is empty; it needs 'a'"},
      {"a: {b: ${id}}", "put the value in quotes"},
      {"a: [${id}]", "put the value in quotes"},
      {"a: ${input ? 1 : 2}", "put the value in quotes"},
      {"a: Réf #${id}", "as a comment"},
      {"a: !input.vip && true", "t.yaml:1:"},
      {"a: !input.vip", "YAML reads '!input.vip' as a tag"},
      {"a: {b:1}", "the key 'b:1' has no value"},
      {"a: {note: hello, world}", "the key 'world' has no value"},
      {"a: {[b]: 1}", "a key cannot be a list"},
      {"a:\n\tb: 1", "indent with spaces, not tabs"},
      {"a: \"open\nb: c\n", "t.yaml:1:4: this quote is never closed"},
      {"a: \"open\nb: \"c\"\n", "t.yaml:1:4: this quote is not closed on its line"},
      {"a: [1,\n  2\n\n", "t.yaml:2:4: '2' is not YAML"},
      {"a: [1,\n  2\n", "the bracket was opened on line 1"},
      {"a: [1]\n// remark\nb: c", "a comment begins with #"},
      {"a: 1\na: 2", "t.yaml:2:1: the key 'a' is repeated; it is first on line 1"},
      {"a: {1: b, 1.0: c}", "the key '1.0' is repeated"},
      {"a: 1\n---\na: 2", "t.yaml:3:1: a second document"},
      {"a: &loop [*loop]", "the alias '*loop' names no anchor"},
      {"a: [&b {c: 1}, {<<: *b}]", "no merge key"},
      {"a: 18446744073709551616", "does not fit in 64 bits"},
      {"a: 1e999", "does not fit in 64 bits"},
      {"a: 1\nb: caf\xe9", "t.yaml:2:7: the text is not UTF-8"},
      {"a: 1\nb: c\x01", "t.yaml:2:5: not YAML: control characters"},
      {"a: \"b\u0085c\"", "write the character \\u0085"},
      {R"(a: "\ud83d")", "invalid Unicode"},
      {"%TAG ! tag:x\n---\na: 1", "%TAG directives are not supported"},
      {",", "is not YAML"},
  });
}

TEST_CASE("neither brackets nor aliases make a tree too deep or too large") {
  std::string bomb = "- &n0 [x, x]\n";
  std::string tower = "- &n0 []\n";
  for (int level = 1; level < 100; ++level) {
    bomb += fmt::format("- &n{0} [*n{1}, *n{1}]\n", level, level - 1);
    tower += fmt::format("- &n{} [*n{}]\n", level, level - 1);
  }
  check_refusals({{std::string(100'000, '[') + std::string(100'000, ']'), "the limit of nesting is 64"},
                  {tower, "the limit of nesting is 64"},
                  {bomb, "with its aliases written out"}},
                 "too_large");
}

}  // namespace
}  // namespace skald::yaml
