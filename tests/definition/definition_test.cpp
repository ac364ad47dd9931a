#include "orchestrator/definition/definition.hpp"

#include <algorithm>

#include <catch2/catch.hpp>

#include "common/limits.hpp"
#include "tests/definition/sources.hpp"
#include "tests/support/surroundings.hpp"

namespace skald::definition {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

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

TEST_CASE("where YAML takes an expression apart, the refusal says how to quote it") {
  check_refusals({
      {saga_with("output:\n- ${input ? 1 : 2}"), "put a value that holds ': ' in quotes"},
      {saga_with("output: ${input == 'a #1'}"), "if the value holds ' #', put all of it in quotes"},
      {saga_with("output: {'${id}': 1}"), "a key cannot hold an expression"},
      {saga_with("output: !input.vip"), "a condition is written as in ${!input.vip}"},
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

  for (const Case& each : std::vector<Case>{
           {saga(steps), "there are 1001 steps; the limit is 1000"},
           {saga_with("#" + std::string(limits::definition_bytes, ' ')), "the limit is 1 MiB"},
           {saga_with("notify: " + std::string(257, 'n')), "the limit is 256"},
           {saga_with("deadline: 36501d"), "the limit of a duration"},
           {saga_with("output: " + nested(limits::nesting + 1)), "the limit of nesting is 64"},
           {saga_with("output: ${" + std::string(100'000, '(')), "this expression is too deep"},
           {saga_with("output: ${" + std::string(100'000, '!')), "this expression is too deep"},
           {saga_with("output: ${1" + repeated("+1", 100'000) + "}"), "this expression is too deep"},
       }) {
    CHECK_THAT(refusal(each.given, Code::too_large), Contains(each.expected));
  }
}

TEST_CASE("the definitions in the manual compile") {
  const std::string page = test::contents_of(test::source_folder() / "docs/definitions.md");
  std::size_t found = 0;
  for (std::size_t begin = 0; (begin = page.find("```yaml\nsaga:", begin)) != std::string::npos; ++found) {
    begin = page.find('\n', begin);
    accepted(page.substr(begin, page.find("```", begin) - begin));
  }
  CHECK(found >= 2);
}

}  // namespace
}  // namespace skald::definition
