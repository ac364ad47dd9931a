// `skald drill` and `skald new`, run as users run them.
#include <map>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "common/dealer.hpp"
#include "common/writer.hpp"
#include "tests/support/stack.hpp"

namespace skald::test {
namespace {

using Catch::Contains;
using Catch::StartsWith;

Words operator+(Words first, const Words& more) {
  first.append_range(more);
  return first;
}

// The exit status, a colon, and all that was printed, with one space between the columns of tables.
std::string outcome_of(const Words& command, const Words& environment = {}) {
  auto [status, output] = run(command, environment, 4 * patience);
  output.erase(std::unique(output.begin(), output.end(), [](char one, char next) { return one == ' ' && next == ' '; }),
               output.end());
  return fmt::format("{}: {}", status, output);
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string test_plugin(const std::string& name) { return build_folder() / "tests/plugins" / (name + ".so"); }

constexpr auto basket =
    R"({"customer": "customer-1", "card": "good", "items": [{"sku": "mug", "count": 1}, {"sku": "mug", "count": 1}]})";
constexpr auto take_and_pay = R"(steps: [{name: a, action: take, compensation: give},
                                         {name: b, action: fine, pivot: true, input: "${steps.a.ticket}"}])";

struct Ground {
  [[nodiscard]] Words shop(const std::string& definition, const std::string& input, bool guarded = true) const {
    Words command{program("skald"), "drill", source_folder() / "examples/shop" / definition, "--input", input};
    for (const std::string service : {"orders", "stock", "payment"}) {
      const std::string name = guarded ? service : "unguarded_" + service;
      command = command + Words{"--plugin", guarded ? plugin(name) : test_plugin(name), "--set",
                                fmt::format("{}.database={}.db", name, (folder / service).string())};
    }
    return command + Words{"--check",       "shop.check", "--plugin",
                           plugin("books"), "--set",      "books.folder=" + folder.path().string()};
  }

  [[nodiscard]] Words command_for(const std::string& body) const {
    write_file(folder / "saga.yaml", "saga: s\n" + body + "\n");
    return {program("skald"), "drill", folder / "saga.yaml"};
  }

  [[nodiscard]] std::string drill(const std::string& body, const Words& flags = {"--check", "fine"}) const {
    return outcome_of(command_for(body) + Words{"--plugin", test_plugin("faulty")} + flags);
  }

  [[nodiscard]] std::string drill_with(const std::string& flaw) const {
    return drill(take_and_pay, {"--check", "counted", "--set", "faulty.flaw=" + flaw});
  }

  TemporaryFolder folder;
};

TEST_CASE_METHOD(Ground, "the shop passes, also a second time on the same databases") {
  for (int round = 0; round < 2; ++round) {
    const std::string report = outcome_of(shop("order.yaml", basket));
    CHECK_THAT(report, StartsWith("0: ") && Contains("Paths of order: 35 passed, 0 failed, 0 not run."));
    CHECK_THAT(report, Contains("reserve[1] action after its compensation compensated ok\n") &&
                           Contains("pay refusal compensated ok\n") && Contains("pay cancel completed ok\n") &&
                           Contains("confirm refusal completed ok\n") && !Contains("pay repeated compensation"));
  }
}

TEST_CASE_METHOD(Ground, "a branch that the input does not take is shown as not run") {
  CHECK_THAT(outcome_of(shop("checkout.yaml", basket)),
             StartsWith("0: ") && Contains("invoice - not run: this input skips the step") &&
                 Contains("customer lost answer completed ok") && !Contains("customer compensation"));
}

TEST_CASE_METHOD(Ground, "the shop without its barrier fails, and later paths are not blamed for the damage") {
  const std::string report = outcome_of(shop("order.yaml", basket, false));
  CHECK_THAT(report,
             StartsWith("1: ") && Contains("(plain path) - completed ok") && Contains("FAILED create: lost answer"));
  CHECK_THAT(report, Contains("reserve[0] compensation with no action compensated FAILED") &&
                         Contains("it is not so that every unit delivered is on the shelf or reserved") &&
                         Contains("have stayed wrong since 'reserve[0]: compensation with no action'") &&
                         Contains("pay lost answer not run: the drill had stopped"));
  CHECK_THAT(outcome_of(shop("order.yaml", basket)),
             StartsWith("1: ") && Contains("FAILED the plain path") && Contains("wrong before this drill"));
}

TEST_CASE_METHOD(Ground, "an input that fails the plain path stops the drill") {
  CHECK_THAT(outcome_of(shop("order.yaml", R"({"customer": "customer-1", "items": [{"sku": "yak", "count": 1}]})")),
             StartsWith("1: ") &&
                 Contains("rolled back with no fault injected: orders.create failed: we do not sell") &&
                 Contains("0 passed, 1 failed"));
}

TEST_CASE_METHOD(Ground, "each flaw of a handler fails just the paths that expose it") {
  CHECK_THAT(drill_with("none"), StartsWith("0: ") && Contains("14 passed"));

  const auto [flaw, paths, explanation] = GENERATE(table<std::string, Words, std::string>({
      {"repeats", {"lost answer", "repeat"}, " take #1 ok; this answer is lost\n take #2 ok\n"},
      {"alone", {"compensation with no action", "action after its compensation"}, "-1 taken"},
      {"late", {"action after its compensation"}, " give #1 ok\n take #1, late ok\n"},
      {"twice", {"repeated compensation"}, " give #1 ok; this answer is lost\n give #2 ok\n"},
      {"refuses-repeat", {"lost answer"}, "under a key that it had answered ok"},
      {"refuses-nothing", {"compensation with no action", "action after its compensation"}, "leaves its saga stuck"},
      {"forgets-output", {"lost answer"}, "A repeat must give the same output"},
      {"runs-out", {"lost answer"}, "can run out"},
  }));
  const std::string report = drill_with(flaw);
  CHECK_THAT(report, StartsWith("1: ") && Contains(explanation) && Contains(fmt::format(" {} failed,", paths.size())));
  for (const std::string& path : paths) CHECK_THAT(report, Contains("FAILED a: " + path + " (saga drill-"));
}

TEST_CASE_METHOD(Ground, "a path that a later step rolls back does not pass for tried") {
  CHECK_THAT(drill("steps: [{name: a, action: take, compensation: give}, {name: b, action: once, pivot: true}]"),
             StartsWith("1: ") && Contains("FAILED a: lost request") && Contains("a unique name can run out") &&
                 Contains("2 passed, 1 failed"));
}

TEST_CASE_METHOD(Ground, "a refusal or a lost request does not reach the handler") {
  // Of six paths the refusal and the lost request make no call, the repeat makes two, and the others one.
  const std::string report = drill("steps: [{name: a, action: says, read_only: true, retry: {attempts: 1}}]");
  CHECK_THAT(report, StartsWith("0: ") && Contains("6 passed"));
  CHECK(occurrences(report, "called a") == 5);
}

TEST_CASE_METHOD(Ground, "waits take no time, and signals come from flags") {
  const std::string saga = R"(
notify: fine
lock: one
steps:
  - {name: a, action: take, compensation: give}
  - {name: nap, sleep: 300d}
  - {name: review, signal: reviewed, timeout: 2d}
  - {name: b, action: fine, pivot: true, require: "${steps.review.approved}"}
  - {name: receipt, signal: received, timeout: 1d})";
  CHECK_THAT(drill(saga), StartsWith("1: ") && Contains("Give its data with --signal reviewed=JSON"));
  CHECK_THAT(drill(saga, {"--check", "counted", "--signal", R"(reviewed={"approved": true})", "--signal", "received"}),
             StartsWith("0: ") && Contains("nap cancel compensated ok") &&
                 Contains("review no signal compensated ok") && Contains("receipt no signal completed ok") &&
                 Contains("receipt cancel completed ok"));
}

TEST_CASE_METHOD(Ground, "an optional step is compensated while its saga completes") {
  CHECK_THAT(drill("steps: [{name: a, action: take, compensation: give, optional: true}]"),
             StartsWith("0: ") && Contains("a refusal completed ok") &&
                 Contains("a action after its compensation completed ok") &&
                 Contains("a repeated compensation completed ok") && Contains("a cancel compensated ok"));
}

TEST_CASE_METHOD(Ground, "of many items the first and the last are tried") {
  CHECK_THAT(drill(R"(steps: [{name: a, action: take, compensation: give, each: "${input}", max_parallel: 2}])",
                   {"--check", "fine", "--input", "[1, 2, 3, 4, 5]"}),
             StartsWith("0: ") && Contains("a[0] repeat") && Contains("a[4] repeat") && Contains("17 passed"));
}

TEST_CASE_METHOD(Ground, "a pending step is ended by its handler, or by a flag") {
  const auto saga = [](std::string_view action) {
    return fmt::format("steps: [{{name: a, action: {}, compensation: fine}}]\noutput: ${{steps.a.ticket}}", action);
  };
  CHECK_THAT(drill(saga("defers")), StartsWith("0: ") && Contains("9 passed"));
  CHECK_THAT(drill(saga("forgets"), {"--check", "fine", "--answer", R"(a={"ticket": 1})"}), StartsWith("0: "));
  CHECK_THAT(drill(saga("forgets"), {"--check", "fine", "--patience", "2s"}),
             StartsWith("1: ") && Contains("forgets answered pending, and nothing more in 2s"));
}

TEST_CASE_METHOD(Ground, "a handler that errs, crashes, hangs or is missing is named, and the drill ends") {
  const auto undone_by = [](std::string_view handler) {
    return fmt::format("steps: [{{name: a, action: fine, compensation: {}}}]", handler);
  };
  CHECK_THAT(drill(undone_by("errs")), StartsWith("1: ") && Contains("a repeat completed ok") &&
                                           Contains("errs still answered error: no database (attempt 10)"));
  CHECK_THAT(drill("steps: [{name: a, action: crashes, read_only: true, retry: {attempts: 2}}]"),
             StartsWith("1: ") && Contains("the handler crashed its process"));
  CHECK_THAT(drill(undone_by("hangs"), {"--check", "fine", "--patience", "2s"}),
             StartsWith("1: ") && Contains("hangs did not answer in 2s") && Contains("a cancel not run"));
  CHECK_THAT(drill(undone_by("givve")),
             StartsWith("1: ") && Contains("no plugin or worker offers givve; did you mean 'give'?"));
  CHECK_THAT(drill(undone_by("fine"), {"--check", "errs"}), StartsWith("1: ") && Contains("could not judge the data"));
  CHECK_THAT(drill(undone_by("fine"), {"--check", "fine", "--plugin", folder / "absent.so"}),
             StartsWith("1: ") && Contains("cannot be loaded") && Contains("could not run the plugins"));
  CHECK_THAT(drill("steps: [{name: a, action: fine, pivot: true}, {name: b, action: refuses}]"),
             StartsWith("1: ") && Contains("the saga is stuck: refuses failed"));
}

TEST_CASE_METHOD(Ground, "a plain worker serves beside plugins, and may vanish and come back") {
  const std::string endpoint = "ipc://" + (folder / "drill.sock").string();
  Process running{
      command_for("steps: [{name: a, action: take, compensation: give}]") +
          Words{"--plugin", test_plugin("faulty"), "--listen", endpoint, "--check", "mine", "--input", "42"},
      {folder / "report"}};
  std::string hello;
  Writer handlers = MapWriter{hello}.field("op", "hello").key("handlers");
  handlers.list(1);
  handlers.write("mine");

  std::optional<Dealer> worker;
  std::map<std::string, std::string> states;  // By saga.
  bool vanished = false;
  REQUIRE(eventually([&] {
    if (!worker) {
      worker.emplace(Dealer::connect(endpoint).value());
      REQUIRE(eventually([&] { return worker->send(hello); }));
    }
    const auto frame = worker->receive(Duration{10});
    const Value message = frame ? Value::parse(*frame).value() : Value{};
    if (message["op"].text() != "command") return running.wait({}).has_value();
    if (!std::exchange(vanished, true)) {
      worker.reset();
      return false;
    }
    CHECK(message["input"]["input"].integer() == 42);
    states[std::string{message["input"]["id"].text().value()}] = message["input"]["state"].text().value();
    std::string outcome;
    MapWriter{outcome}.field("op", "outcome").field("token", message["token"]).field("status", "ok");
    CHECK(worker->send(outcome));
    return false;
  }));
  INFO(contents_of(folder / "report"));
  CHECK(running.wait({}) == 0);
  CHECK(states.size() == 9);
  CHECK(std::ranges::count_if(states, [](const auto& each) { return each.second == "completed"; }) == 4);
}

TEST_CASE_METHOD(Ground, "users' text stays text in the terminal, in JUnit XML and in JSON") {
  const std::string saga =
      "steps: [{name: a, action: fine, compensation: refuses}, {name: b, sleep: 1s, when: '${false}'}]";
  CHECK_THAT(drill(saga, {"--check", "fine", "--junit", folder / "drill.xml"}), StartsWith("1: ") && !Contains("\x1b"));
  constexpr auto read_back = R"(
import sys, xml.etree.ElementTree as tree
suite = tree.parse(sys.argv[1]).find("testsuite")
print(*(suite.get(name) for name in ("tests", "failures", "skipped")), len(suite.findall("testcase/failure")))
print(ascii(suite.find("testcase/failure").get("message"))))";
  CHECK(outcome_of({"/usr/bin/python3", "-c", read_back, folder / "drill.xml"}) ==
        "0: 10 4 1 4\n"
        R"('refuses answered failed: <no> & "never" ]]> \\u001b[2J \ufffd')"
        "\n");
  CHECK_THAT(drill(saga, {"--check", "fine", "--json"}),
             Contains(R"({"step":"a","fault":"cancel","result":"failed")") && Contains(R"("passed":5,"failed":4)"));
}

TEST_CASE_METHOD(Ground, "the settings of real workers do not reach the drill's") {
  write_file(folder / "real.yaml", "worker: {set: {faulty.flaw: repeats}}");
  const Words command = command_for(take_and_pay) + Words{"--plugin", test_plugin("faulty"), "--check", "counted"};
  CHECK_THAT(outcome_of(command, {"SKALD_SET=faulty.flaw=repeats", "SKALD_CONFIG=" + (folder / "real.yaml").string()}),
             StartsWith("0: "));
}

TEST_CASE_METHOD(Ground, "wrong usage exits with 2") {
  const auto [flags, complaint] = GENERATE(table<Words, std::string>({
      {{"--input", "{"}, "--input"},
      {{"--signal", "absent=1"}, "--signal: the definition has no 'absent'"},
      {{"--answer", "a={"}, "--answer"},
      {{"--set", "flaw"}, "has no '='"},
      {{"--listen", "tcp://0.0.0.0:7400"}, "is not a loopback address"},
      {{"--junit", "/dev/null/drill.xml"}, "--junit: cannot write"},
  }));
  CHECK_THAT(drill(take_and_pay, flags + Words{"--check", "fine"}), StartsWith("2: ") && Contains(complaint));
  CHECK_THAT(drill(take_and_pay, flags), StartsWith("2: ") && Contains("--check is required"));
}

TEST_CASE_METHOD(Ground, "each starter passes its drill, fails it when spoilt, and is never overwritten") {
  const std::string language = GENERATE("cpp", "python", "node");
  const auto home = folder / "it's new";
  const Words make{program("skald"), "new", language, home};
  REQUIRE_THAT(outcome_of(make), StartsWith("0: "));
  CHECK_THAT(outcome_of({home / "drill"}), StartsWith("0: ") && Contains("Paths of transfer: 14 passed, 0 failed"));

  const auto source = home / (language == "cpp" ? "bank.cpp" : language == "node" ? "bank.js" : "bank.py");
  std::string handlers = contents_of(source);
  constexpr std::string_view refund = "guard(refund)";
  write_file(source, handlers.replace(handlers.find(refund), refund.size(), "guard(debit)"));
  CHECK_THAT(outcome_of({home / "drill"}),
             StartsWith("1: ") && Contains("0 should have moved") && Contains("-500 and 0"));

  std::filesystem::remove(home / "README.md");
  write_file(home / "transfer.yaml", "mine");
  CHECK_THAT(outcome_of(make), StartsWith("1: ") && Contains("exists already"));
  CHECK(contents_of(home / "transfer.yaml") == "mine");
  CHECK_FALSE(exists(home / "README.md"));
}

}  // namespace
}  // namespace skald::test
