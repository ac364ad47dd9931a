#include "orchestrator/definition/definition.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>

#include <catch2/catch.hpp>
#include <rapidcheck.h>

#include "common/json.hpp"
#include "common/limits.hpp"
#include "tests/definition/samples.hpp"
#include "tests/support/surroundings.hpp"

namespace skald::definition {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;
using Steps = std::vector<StepIndex>;

Definition accepted(const std::string& source) {
  const auto definition = compile(source, "t.yaml");
  if (!definition) FAIL(definition.error().message);
  return **definition;
}

std::string refusal(const std::string& source, Code code = Code::invalid_definition) {
  const auto definition = compile(source, "t.yaml");
  if (definition) FAIL("accepted: " << source.substr(0, 500));
  CHECK(name_of(definition.error().code) == name_of(code));
  return definition.error().message;
}

// Each step is the inside of a flow map. The first stands on line 3.
std::string saga(const std::vector<std::string>& steps) {
  std::string source = "saga: t\nsteps:\n";
  for (const std::string& step : steps) source += "- {" + step + "}\n";
  return source;
}

std::string undoable(const std::string& name, const std::string& more = "") {
  return "name: " + name + ", action: do, compensation: undo, " + more;
}

std::string forward(const std::string& name, const std::string& more = "") {
  return "name: " + name + ", action: do, " + more;
}

// `lines` stand on line 4 and on.
std::string saga_with(const std::string& lines) { return saga({undoable("a")}) + lines; }

std::string output_of(const std::string& source) {
  const test::Outputs none;
  std::string storage;
  return *to_json(accepted(source).output->evaluate({"s", {}, none}, storage).value());
}

struct Case {
  std::string given, expected;
};

void check_refusals(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    CAPTURE(each.given);
    CHECK_THAT(refusal(each.given), Contains(each.expected));
  }
}

TEST_CASE("every key is read") {
  const Definition definition = accepted(R"(
saga: trip
deadline: 1.5h
lock: traveller-${input.who}
notify: trips.announce
steps:
  - name: seats
    action: seats.hold
    compensation: seats.release
    each: ${input.legs}
    max_parallel: 4
    when: ${item.flown}
    require: ${input.paid}
    input: {leg: "${item}"}
    timeout: 2s
    pending_timeout: 3m
    retry: {attempts: 3, backoff: 10ms, max_backoff: 1s}
    compensation_retry: {attempts: 7}
    optional: true
    fail_fast: true
    label: Holding seats
    compensation_label: Releasing $${seats}
  - {name: quote, action: fares.quote, read_only: true}
  - {name: approval, signal: approved, timeout: 2d, optional: true}
  - {name: pause, sleep: 5m}
  - {name: pay, action: cards.charge, pivot: true}
output: ${steps.pay}
)");
  CHECK((definition.name == "trip" && definition.deadline == 90min && definition.notify == "trips.announce"));
  CHECK(definition.lock->text() == "traveller-${input.who}");
  CHECK(definition.output->text() == "${steps.pay}");

  const Step& seats = definition.steps[0];
  CHECK((seats.action == "seats.hold" && seats.compensation == "seats.release" && seats.max_parallel == 4U));
  CHECK((seats.timeout == 2s && seats.pending_timeout == 3min && seats.optional && seats.fail_fast));
  CHECK((seats.retry.attempts == 3U && seats.retry.backoff == 10ms && seats.retry.max_backoff == 1s));
  CHECK(seats.compensation_retry.attempts == 7U);
  CHECK((seats.label == "Holding seats" && seats.compensation_label == "Releasing ${seats}"));
  CHECK((seats.when->depends_on_item() && !seats.require->depends_on_item() && !seats.each->depends_on_item()));
  CHECK(seats.input->text() == "{leg: ${item}}");

  const auto& steps = definition.steps;
  CHECK((steps[1].read_only && !steps[1].irreversible()));
  CHECK((steps[2].kind == StepKind::signal && steps[2].signal == "approved" && steps[2].timeout == 48h));
  CHECK((steps[3].kind == StepKind::sleep && steps[3].timeout == 5min));
  CHECK((steps[4].pivot && steps[4].irreversible()));
}

TEST_CASE("defaults fill what is left out or null, and give way to what is written") {
  const auto steps = accepted(saga({undoable("a", "timeout: null, retry: null, when: null"), "name: w, signal: go",
                                    undoable("b", "retry: {backoff: 1h}, compensation_retry: {max_backoff: 5ms}"),
                                    undoable("c", "input: null, pivot: false")}))
                         .steps;
  CHECK((steps[0].timeout == 30s && steps[0].pending_timeout == 1h && !steps[0].when && !steps[0].input));
  CHECK((!steps[0].retry.attempts && steps[0].retry.backoff == 200ms && steps[0].retry.max_backoff == 30s));
  CHECK(!steps[1].timeout);
  CHECK((steps[2].retry.backoff == 1h && steps[2].retry.max_backoff == 1h));
  CHECK((steps[2].compensation_retry.backoff == 5ms && steps[2].compensation_retry.max_backoff == 5ms));
  CHECK(steps[3].input->text() == "null");
}

TEST_CASE("a wrong key or value is refused by name") {
  check_refusals({
      {"", "t.yaml:1:1: the definition is empty"},
      {"[a]", "a definition must be a map"},
      {"saga: t", "a definition needs 'steps'"},
      {"steps: [{name: w, sleep: 1s}]", "a definition needs 'saga'"},
      {"saga: t\nsteps: []", "'steps' is empty"},
      {"saga: t\nsteps: {name: a}", "'steps' must be a list"},
      {"saga: t\nsteps: [pay]", "a step must be a map"},
      {saga_with("dedline: 1h"), "t.yaml:4:1: unknown key 'dedline' in a definition; did you mean 'deadline'?"},
      {saga_with("deadline:"), "'deadline' has no value"},
      {saga_with("deadline: 30"), "'30' is not a duration"},
      {saga_with("notify: 7"), "'notify' must be text, but '7' is an integer; put it in quotes"},
      {saga_with("notify: ''"), "'notify' is empty"},
      {saga_with("notify: 'a '"), "a space at one end"},
      {saga_with(R"(notify: "a\e[2J")"), R"(holds a control character: 'a\u001b[2J')"},
      {saga_with("notify: ${input.handler}"), "'notify' cannot hold an expression"},
      {saga({"action: do"}), "a step needs 'name'"},
      {saga({"name: a"}), "step 'a' needs 'action', 'signal' or 'sleep'"},
      {saga({undoable("a", "sleep: 1s")}), "has both 'action' and 'sleep'"},
      {saga({undoable("a", "timeout: soon")}), "'timeout': 'soon' is not a duration"},
      {saga({undoable("a", "timeout: 0s")}), "'timeout' must be at least 1ms"},
      {saga({undoable("a", "retry: 3")}), "'retry' must be a map, with keys such as 'attempts'"},
      {saga({undoable("a", "retry: {attempts: 0}")}), "'attempts' must be a whole number from 1"},
      {saga({undoable("a", "retry: {attempts: 1.5}")}), "not '1.5'"},
      {saga({undoable("a", "retry: {atempts: 2}")}), "did you mean 'attempts'?"},
      {saga({undoable("a", "retry: {backoff: 0ms}")}), "'backoff' must be at least 1ms"},
      {saga({undoable("a", "retry: {backoff: 2s, max_backoff: 1s}")}), "'max_backoff' (1s) is less than 'backoff'"},
      {saga({undoable("a", "optional: yes")}), "'optional' must be true or false, but 'yes' is text"},
      {saga({undoable("a", "max_parallel: 2")}), "has 'max_parallel' but no 'each'"},
      {saga({undoable("a", "each: [1], max_parallel: -1")}), "'max_parallel' must be a whole number"},
      {saga({undoable("a", "read_only: true")}), "both 'compensation' and 'read_only'"},
      {saga({forward("a", "read_only: true, compensation_retry: {}")}), "but no 'compensation'"},
      {saga({"name: w, signal: go, each: [1]"}), "step 'w' is a signal, so it cannot have 'each'"},
      {saga({"name: w, signal: go, pivot: true"}), "cannot have 'pivot'"},
      {saga({"name: w, sleep: 1s, timeout: 1s"}), "step 'w' is a sleep, so it cannot have 'timeout'"},
      {saga({undoable("a"), undoable("a")}), "t.yaml:4:4: the step name 'a' is repeated; it is first on line 3"},
  });
}

TEST_CASE("a report reads like a compiler's") {
  CHECK(refusal(saga({forward("a", "compensate: undo")})) ==
        "t.yaml:3:25: unknown key 'compensate' in a step; did you mean 'compensation'?");
  CHECK(compile(saga_with("output: é ${inptu.a}")).error().message ==
        "line 4: unknown name 'inptu'; did you mean 'input'?");
  CHECK_THAT(refusal(saga_with("output: é ${inptu.a}")), StartsWith("t.yaml:4:13: "));
  CHECK_THAT(refusal(saga_with("output: 'é ${inptu.a}'")), StartsWith("t.yaml:4:14: "));

  CHECK(refusal(saga({undoable("a", "when: '${item}'"), undoable("b", "timeout: 0s")}) + "deadline: 0s") ==
        "t.yaml:3:54: 'item' exists only in the 'input', 'when' and 'require' of a step with 'each'\n"
        "t.yaml:4:54: 'timeout' must be at least 1ms, not '0s'\n"
        "t.yaml:5:11: 'deadline' must be at least 1ms, not '0s'");

  const std::string many = refusal(saga(std::vector<std::string>(100, "nmae: a")));
  CHECK(std::ranges::count(many, '\n') == 20);
  CHECK_THAT(many, Catch::EndsWith("the rest are not shown"));
}

TEST_CASE("after defaults to the step above, and may name any step") {
  const Definition definition = accepted(
      saga({undoable("a", "after: c"), undoable("b"), undoable("c", "after: []"), undoable("d", "after: [b, c]")}));
  CHECK(definition.order == Steps{2, 0, 1, 3});
  CHECK(definition.steps[1].after == Steps{0});
  CHECK(definition.steps[3].after == Steps{1, 2});
  CHECK(definition.steps[2].followers == Steps{0, 3});

  check_refusals({
      {saga({undoable("create"), undoable("b", "after: [craete]")}), "no step 'craete'; did you mean 'create'?"},
      {saga({undoable("a"), undoable("b", "after: [a, a]")}), "names step 'a' twice"},
      {saga({undoable("a", "after: a")}), "cycle: 'a' after 'a'"},
      {saga({undoable("a", "after: b"), undoable("b")}), "'a' after 'b' after 'a'; a step with no 'after' comes"},
  });
}

TEST_CASE("an expression reads only what exists by then") {
  accepted(saga({undoable("a", "after: c, input: '${steps.b}'"), undoable("b", "after: []"), undoable("c")}));
  check_refusals({
      {saga({undoable("a", "input: '${steps.later.x}'"), undoable("later")}), "step 'later' does not come before"},
      {saga({undoable("a"), undoable("b", "after: [], when: '${steps.a}'")}), "step 'a' does not come before"},
      {saga({undoable("a", "require: '${steps.a}'")}), "step 'a' does not come before"},
      {saga({undoable("a", "each: '${item}'")}), "'item' exists only"},
      {saga_with("output: ${index}"), "'index' exists only"},
      {saga_with("lock: ${steps.a}"), "'lock' may read only 'id' and 'input'"},
  });
}

TEST_CASE("a value that can never have the right type is refused with the fix") {
  accepted(saga({undoable("a", "when: true, each: [1, '${id}'], require: '${item ? 1 : false}'")}));
  accepted("saga: t\nsteps:\n- name: w\n  sleep: 1s\n  when: >\n    ${input.a &&\n    input.b}\n");
  check_refusals({
      {saga({undoable("a", "when: input.vip")}), "'when' must be a boolean, which 'input.vip' never is; as an"},
      {saga({undoable("a", "each: input.items")}), "it is written ${input.items}"},
      {saga({undoable("a", "require: '${input.a} && ${input.b}'")}), "put all of it inside one ${...}"},
      {saga({undoable("a", "when: '${size(input)}'")}), "'when' must be a boolean"},
      {saga({undoable("a", "each: '${input.a + 1}'")}), "'each' must be a list"},
      {saga_with("lock: [a]"), "'lock' must be text"},
  });
}

TEST_CASE("the pivot rules") {
  const std::string first = forward("p", "pivot: true, when: '${input.vip}'");
  const std::string second = forward("q", "pivot: true, when: '${!input.vip}'");
  accepted(saga({undoable("a"), first, undoable("between"), second, forward("b"), forward("c", "after: q")}));
  accepted(saga({forward("late", "after: p"), undoable("a", "after: []"), first, "name: w, signal: go"}));
  accepted(saga({first, forward("b", "each: [1], optional: true, fail_fast: true"), forward("c", "read_only: true")}));
  check_refusals({
      {saga({forward("alone")}), "step 'alone' could not be undone"},
      {saga({forward("forgotten"), first}), "step 'forgotten' could not be undone"},
      {saga({first, forward("between"), second}), "step 'between' could not be undone"},
      {saga({first, undoable("behind")}), "step 'behind' comes after the last pivot, 'p'"},
      {saga({first, "name: w, sleep: 1s, after: []"}), "step 'w' runs beside the pivot 'p'"},
      {saga({first, undoable("a"), second + ", after: p"}), "step 'a' runs beside the pivot 'q'"},
      {saga({first, second + ", after: []"}), "exclusive branches stand one after another"},
      {saga({first, forward("q", "pivot: true")}), "step 'q' is one of several pivots, so it needs a 'when'"},
      {saga({undoable("p", "pivot: true")}), "both 'compensation' and 'pivot'"},
      {saga({first + ", each: [1]"}), "both 'each' and 'pivot'"},
      {saga({first + ", optional: true"}), "both 'optional' and 'pivot'"},
      {saga({first + ", read_only: true"}), "both 'read_only' and 'pivot'"},
  });
}

constexpr std::size_t graph_steps = 5;
enum class Role : std::uint8_t { undoable, forward, pivot };

struct Graph {
  std::array<Role, graph_steps> roles{};
  std::array<std::bitset<graph_steps>, graph_steps> after;
};

// The rules word for word, over a closure that is found by brute force.
bool keeps_the_rules(Graph graph) {
  for (std::size_t via = 0; via < graph_steps; ++via) {
    for (auto& earlier : graph.after) {
      if (earlier[via]) earlier |= graph.after[via];
    }
  }
  for (std::size_t step = 0; step < graph_steps; ++step) {
    std::size_t pivots = 0, passed = 0;
    for (std::size_t pivot = 0; pivot < graph_steps; ++pivot) {
      if (graph.roles[pivot] != Role::pivot) continue;
      if (pivot != step && !graph.after[step][pivot] && !graph.after[pivot][step]) return false;
      ++pivots;
      passed += graph.after[step][pivot] ? 1 : 0;
    }
    const Role due = pivots > 0 && passed == pivots ? Role::forward : Role::undoable;
    if (graph.after[step][step] || (graph.roles[step] != Role::pivot && graph.roles[step] != due)) return false;
  }
  return true;
}

std::string source_of(const Graph& graph) {
  std::vector<std::string> steps;
  for (std::size_t step = 0; step < graph_steps; ++step) {
    std::string more = graph.roles[step] == Role::pivot ? "pivot: true, when: true, after: [" : "after: [";
    for (std::size_t earlier = 0; earlier < graph_steps; ++earlier) {
      if (graph.after[step][earlier]) more += fmt::format("s{},", earlier);
    }
    steps.push_back((graph.roles[step] == Role::undoable ? undoable : forward)(fmt::format("s{}", step), more + "]"));
  }
  return saga(steps);
}

// Mostly near a valid one: edges seldom point backwards, and steps with no compensation come late.
Graph random_graph() {
  const auto percent = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 100)); };
  std::array<std::size_t, graph_steps> written{};
  std::iota(written.begin(), written.end(), 0);
  for (std::size_t& place : written) std::swap(place, written[percent() % graph_steps]);
  Graph graph;
  for (std::size_t rank = 0; rank < graph_steps; ++rank) {
    const Role plain = rank >= 3 && percent() < 50 ? Role::forward : Role::undoable;
    graph.roles[written[rank]] = percent() < 25 ? Role::pivot : plain;
    for (std::size_t other = 0; other < graph_steps; ++other) {
      graph.after[written[rank]][written[other]] = percent() < (other < rank ? 75 : 1);
    }
  }
  return graph;
}

TEST_CASE("a random graph is accepted exactly if it keeps the rules") {
  std::size_t valid = 0;
  CHECK(rc::check([&] {
    for (int round = 0; round < 10; ++round) {
      const Graph graph = random_graph();
      const auto definition = compile(source_of(graph));
      RC_ASSERT(definition.has_value() == keeps_the_rules(graph));
      if (!definition) continue;
      ++valid;
      std::bitset<graph_steps> placed;
      for (const StepIndex step : (*definition)->order) {
        RC_ASSERT((graph.after[step] & ~placed).none());
        placed.set(step);
      }
      RC_ASSERT(placed.all());
    }
  }));
  CHECK(valid > 50);
}

TEST_CASE("scalars follow the core schema of YAML 1.2, and JSON loads as JSON") {
  const std::vector<Case> cases{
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
      {"{'<<': 1, '$${key}': http://host/?a#b}", R"({"<<":1,"${key}":"http://host/?a#b"})"},
      {"kept # ${a comment}", R"("kept")"},
      {"\n  order: 'order #${id}'", R"({"order":"order #s"})"},
  };
  for (const Case& each : cases) CHECK(output_of(saga_with("output: " + each.given)) == each.expected);
}

TEST_CASE("YAML's traps are explained") {
  check_refusals({
      {saga_with("output: {a: ${id}}"), "put the value in quotes"},
      {saga_with("output: [${id}]"), "put the value in quotes"},
      {saga_with("output: ${input ? 1 : 2}"), "put the value in quotes"},
      {saga_with("output:\n- ${input ? 1 : 2}"), "put a value that holds ': ' in quotes"},
      {saga_with("output: ${input == 'a #1'}"), "if the value holds ' #', put all of it in quotes"},
      {saga_with("output: Réf #${id}"), "as a comment"},
      {saga_with("output: {'${id}': 1}"), "a key cannot hold an expression"},
      {saga_with("output: !input.vip && true"), "t.yaml:4:"},
      {saga_with("output: !input.vip"), "YAML reads '!input.vip' as a tag"},
      {saga_with("output: {a:1}"), "the key 'a:1' has no value"},
      {saga_with("output: {note: hello, world}"), "the key 'world' has no value"},
      {saga_with("output: {[a]: 1}"), "a key cannot be a list"},
      {saga_with("output:\n\ta: 1"), "indent with spaces, not tabs"},
      {saga_with("output: \"open\nnotify: a\n"), "t.yaml:4:9: this quote is never closed"},
      {saga_with("output: \"open\nnotify: \"a\"\n"), "t.yaml:4:9: this quote is not closed on its line"},
      {saga_with("output: [1,\n  2\n\n"), "t.yaml:5:4: '2' is not YAML"},
      {saga_with("output: [1,\n  2\n"), "the bracket was opened on line 4"},
      {saga_with("// remark\nnotify: a"), "a comment begins with #"},
      {saga_with("saga: u"), "t.yaml:4:1: the key 'saga' is repeated; it is first on line 1"},
      {saga_with("output: {1: a, 1.0: b}"), "the key '1.0' is repeated"},
      {saga_with("---\nsaga: u"), "t.yaml:5:1: a second document"},
      {saga_with("output: &loop [*loop]"), "the alias '*loop' names no anchor"},
      {saga_with("output: [&a {b: 1}, {<<: *a}]"), "no merge key"},
      {saga_with("output: 18446744073709551616"), "does not fit in 64 bits"},
      {saga_with("output: 1e999"), "does not fit in 64 bits"},
      {saga_with("output: caf\xe9"), "t.yaml:4:12: the text is not UTF-8"},
      {saga_with("output: a\x01"), "t.yaml:4:10: not YAML: control characters"},
      {saga_with("output: \"a\u0085b\""), "write the character \\u0085"},
      {saga_with(R"(output: "\ud83d")"), "invalid Unicode"},
      {"%TAG ! tag:x\n---\n" + saga_with(""), "%TAG directives are not supported"},
      {",", "is not YAML"},
  });
}

TEST_CASE("content ignores comments, layout, key order and the choice of JSON") {
  const std::string content = accepted("saga: t\nsteps:\n- {name: w, sleep: 1s}\noutput: [2, 2]\n").content;
  for (const char* same : {
           R"({"output":[2,2],"steps":[{"sleep":"1s","name":"w"}],"saga":"t"})",
           "{\n\t\"saga\": \"t\",\n\t\"steps\": [{\"name\": \"w\", \"sleep\": \"1s\"}],\n\t\"output\": [2, 2]\n}\n",
           "\uFEFF# note\r\n---\r\nsaga: 't'\r\nsteps:\r\n  - name: w # why\r\n    sleep: 1s\r\noutput: [&n 0x2, "
           "*n]\r\n",
           "%YAML 1.2\n---\nsaga: t\nsteps: [{name: w, sleep: 1s}]\noutput: [2, 2]\n---\n",
       }) {
    CHECK(accepted(same).content == content);
    CHECK(accepted(same).source == same);
  }
  for (const std::string other : {"[2, 2.0]", "[2, '2']", "[2, [2]]"}) {
    CHECK(accepted("saga: t\nsteps:\n- {name: w, sleep: 1s}\noutput: " + other).content != content);
  }
}

TEST_CASE("limits are kept, and named") {
  std::vector<std::string> steps{undoable("s0")};
  while (steps.size() < limits::steps) {
    steps.push_back(undoable(fmt::format("s{}", steps.size()), "input: '${steps.s0}'"));
  }
  CHECK(accepted(saga(steps)).order.size() == limits::steps);
  steps.push_back(undoable("extra"));

  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  accepted(saga({undoable("a", "input: " + nested(limits::nesting))}));

  std::string bomb = "output:\n- &n0 [x, x]\n";
  std::string tower = "output:\n- &n0 []\n";
  for (int level = 1; level < 100; ++level) {
    bomb += fmt::format("- &n{0} [*n{1}, *n{1}]\n", level, level - 1);
    tower += fmt::format("- &n{} [*n{}]\n", level, level - 1);
  }
  for (const Case& each : std::vector<Case>{
           {saga(steps), "there are 1001 steps; the limit is 1000"},
           {saga_with("#" + std::string(limits::definition_bytes, ' ')), "the limit is 1 MiB"},
           {saga_with("notify: " + std::string(257, 'n')), "the limit is 256"},
           {saga_with("deadline: 36501d"), "the limit of a duration"},
           {saga_with("output: " + nested(limits::nesting + 1)), "the limit of nesting is 64"},
           {saga_with("output: " + nested(100'000)), "the limit of nesting is 64"},
           {saga_with(tower), "the limit of nesting is 64"},
           {saga_with(bomb), "with its aliases written out"},
           {saga_with("output: ${" + std::string(100'000, '(')), "this expression is too deep"},
           {saga_with("output: ${" + std::string(100'000, '!')), "this expression is too deep"},
           {saga_with("output: ${1" + test::repeated("+1", 100'000) + "}"), "this expression is too deep"},
       }) {
    CHECK_THAT(refusal(each.given, Code::too_large), Contains(each.expected));
  }
}

TEST_CASE("the definitions in the manual compile") {
  const std::string page = skald::test::contents_of(skald::test::source_folder() / "docs/definitions.md");
  std::size_t found = 0;
  for (std::size_t begin = 0; (begin = page.find("```yaml\nsaga:", begin)) != std::string::npos; ++found) {
    begin = page.find('\n', begin);
    accepted(page.substr(begin, page.find("```", begin) - begin));
  }
  CHECK(found >= 2);
}

}  // namespace
}  // namespace skald::definition
