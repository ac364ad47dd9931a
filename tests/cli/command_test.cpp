// The `skald` command and the launchers, run as users run them.
#include <csignal>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "tests/cli/alone.hpp"

namespace skald::test {
namespace {

using Catch::Contains;
using Catch::Matches;
using Catch::StartsWith;

TEST_CASE_METHOD(Alone, "check reports every file, and fails if any is wrong") {
  const std::string good = file("good.yaml", "saga: a\nsteps: [{name: a, sleep: 1s}]");
  const std::string bad = file("bad.yaml", "saga: a\nsteps:\n  - {name: a, slep: 1s}");
  CHECK(skald({"check", good}) == "0: " + good + ": a is valid, with 1 step\n");
  CHECK_THAT(skald({"check", bad, folder / "absent", good}),
             StartsWith("1: ") && Contains("\n" + bad + ":3:") && Contains("cannot read") && Contains("is valid"));
  CHECK_THAT(skald({"check", bad, "--json"}), StartsWith(R"(1: {"error":{"code":"invalid_definition")"));
}

TEST_CASE_METHOD(Alone, "the exit status tells wrong usage from a refusal from an absent orchestrator") {
  CHECK_THAT(skald({"--version"}), StartsWith("0: skald " SKALD_VERSION));
  CHECK_THAT(skald({"stauts", "a"}), StartsWith("2: ") && Contains("did you mean 'status'?"));
  CHECK_THAT(skald({"ping", "--connect", "nowhere"}), StartsWith("2: ") && Contains("not an endpoint"));
  CHECK_THAT(skald({"start", "a", "--id", ""}), StartsWith("2: ") && Contains("empty"));
  CHECK_THAT(skald({"start", "a", "--meta", "b"}), StartsWith("2: ") && Contains("NAME=TEXT"));
  CHECK_THAT(skald({"resolve", "a", "b", "fine"}), StartsWith("2: ") && Contains("ok, failed"));
  CHECK_THAT(skald({"start", "a", "--input", "{a: 1}"}), StartsWith("1: skald: --input is not JSON"));
  CHECK_THAT(skald({"ping", "--timeout", "50ms"}), StartsWith("3: skald: no orchestrator") && Contains("start one"));
}

TEST_CASE_METHOD(Alone, "an operator can follow and repair sagas from the command line") {
  Stack stack;
  stack.add_worker({"--plugin", plugin("noop")});
  const auto ask = [&](const Words& arguments) { return skald_at(stack.endpoint(), arguments); };
  const std::string definition = file("jam.yaml", R"(
    saga: jam
    steps: [{name: gate, signal: open}, {name: pay, action: noop.ok, pivot: true}, {name: ship, action: noop.fail}]
    output: ['${input}', '${steps.gate}', '${steps.ship}'])");
  CHECK_THAT(ask({"ping"}), StartsWith("0: "));
  CHECK_THAT(ask({"define", definition}), Contains("jam is at version 1"));

  const std::string input = R"([2.0,18446744073709551615,{"$binary":"AP8="}])";
  CHECK_THAT(ask({"start", "jam", "--id", "a", "--input", "@" + file("input.json", input)}),
             Contains("state    running\n"));
  CHECK_THAT(ask({"--json", "start", "jam", "--id", "a", "--input", input}), Contains(R"("existing":true)"));
  Process follower{{program("skald"), "subscribe", "a", "--connect", stack.endpoint()}, {folder / "changes"}};
  REQUIRE(eventually([&] { return !contents_of(folder / "changes").empty(); }));

  CHECK_THAT(ask({"signal", "a", "open", "--data", "1", "--reason", "go on"}), StartsWith("0: "));
  CHECK_THAT(ask({"status", "a", "--wait"}), Contains("state    stuck\n") && StartsWith("5: ") &&
                                                 Contains("\npay   completed         1  certainly\n") &&
                                                 Contains("skald resolve --phase action a ship ok\n"));
  CHECK_THAT(ask({"cancel", "a"}), StartsWith("1: skald: "));
  CHECK_THAT(ask({"retry", "a", "--reason", "once more"}), StartsWith("0: "));
  CHECK_THAT(ask({"status", "a", "--wait", "--history"}), Contains("go on") && Contains("once more"));
  CHECK_THAT(ask({"list", "--state", "stuck"}), Matches("0: ID +SAGA +STATE +STARTED +NOTE\na +jam +stuck .*ship.*\n"));
  CHECK_THAT(ask({"resolve", "a", "ship", "ok", "--phase", "compensation"}), StartsWith("1: "));
  CHECK_THAT(ask({"resolve", "a", "ship", "ok", "--output", "2", "--reason", "by hand"}), StartsWith("0: "));
  CHECK_THAT(ask({"status", "a", "--wait", "--json"}), Contains(R"("output":[)" + input + ",1,2]"));
  CHECK(follower.wait(patience) == 0);
  CHECK_THAT(contents_of(folder / "changes"), Matches(".*running .*\n.*stuck [^]*completed .*\n"));

  SECTION("after a wait, the exit status tells how the saga stands") {
    CHECK_THAT(ask({"watch", "a"}), StartsWith("0: ") && Contains("completed"));
    CHECK_THAT(ask({"start", "jam", "--id", "b", "--wait-for", "10ms"}), StartsWith("6: "));
    CHECK_THAT(ask({"cancel", "b"}), StartsWith("0: "));
    CHECK_THAT(ask({"status", "b", "--wait"}), StartsWith("4: "));
    CHECK_THAT(ask({"watch", "b"}), StartsWith("4: "));
    CHECK_THAT(ask({"status", "b"}), StartsWith("0: "));
  }

  SECTION("users' text cannot steer the terminal, or break the columns") {
    for (const char* id : {"\x1b[2J\xc2\x9b\n", "日本語"})
      CHECK_THAT(ask({"start", "jam", "--id", id}), StartsWith("0: "));
    CHECK_THAT(ask({"list"}), Contains("\n\\u001b[2J\\u009b\\n  jam") && Contains("\n日本語             jam"));
    CHECK_THAT(ask({"list", "--json"}), Contains(R"("id":"\u001b[2J\u009b\n")"));
    CHECK_THAT(ask({"list", "--limit", "1"}), Contains("add --cursor"));
  }
}

TEST_CASE_METHOD(Alone, "the demo balances its books, and its audit notices when they are tampered with") {
  const std::string books = folder / "the books";
  fs::create_directory(folder / "tmp");
  const std::string told = outcome_of({program("skald"), "demo", "--orders", "100", "--keep", books},
                                      {"TMPDIR=" + (folder / "tmp").string(), "SKALD_REDIS=unix://" + books + "/none"});
  REQUIRE_THAT(told, StartsWith("0: ") && Contains("kill -9") && Contains("declined") && Contains("time out") &&
                         Contains("(compensation)") && Contains("The books balance"));
  CHECK(fs::is_empty(folder / "tmp"));
  CHECK(eventually([&] { return processes() == 0; }));
  CHECK_THAT(skald({"demo", "--audit", books}), StartsWith("0: "));
  CHECK_THAT(skald({"demo", "--keep", books}), Contains("not empty"));

  const std::vector<Words> tamperings{
      {"orders.db", "UPDATE orders SET state = 'open' WHERE id = 1", "every saga has ended"},
      {"sagas.db", "UPDATE sagas SET state = 'completed'", "each completed saga"},
      {"stock.db", "UPDATE reservations SET order_id = -1 WHERE rowid = (SELECT max(rowid) FROM reservations)",
       "exactly the goods"},
      {"stock.db", "UPDATE products SET on_shelf = on_shelf - 1 WHERE sku = 'mug'", "every unit"},
      {"payment.db", "INSERT INTO charges SELECT order_id, customer, 0, method FROM charges LIMIT 1",
       "each confirmed order"},
      {"payment.db", "UPDATE customers SET owed = owed + 1 WHERE name = 'vip-1'", "customers owe"}};
  for (const Words& tampering : tamperings) {
    const TemporaryFolder copy;
    fs::copy(books, copy.path());
    REQUIRE(run({"sqlite3", copy / tampering[0], tampering[1]}).status == 0);
    CHECK_THAT(skald({"demo", "--audit", copy.path()}), StartsWith("1: ") && Contains("FAILED  " + tampering[2]));
  }
}

TEST_CASE_METHOD(Alone, "an interrupted demo leaves nothing behind") {
  fs::create_directory(folder / "tmp");
  Process demo{{program("skald"), "demo", "--orders", "100000"},
               {folder / "told", {"TMPDIR=" + (folder / "tmp").string()}}};
  REQUIRE(eventually([&] { return contents_of(folder / "told").contains("Placing"); }));
  demo.signal(SIGINT);
  CHECK(demo.wait(patience) == 1);
  CHECK(eventually([&] { return processes() == 0; }));
  CHECK(fs::is_empty(folder / "tmp"));
}

TEST_CASE_METHOD(Alone, "a demo that cannot run says why") {
  const fs::path deep = folder / std::string(100, 'x');
  fs::create_directory(deep);
  CHECK_THAT(outcome_of({program("skald"), "demo"}, {"TMPDIR=" + deep.string()}),
             StartsWith("1: ") && Contains("TMPDIR"));
  CHECK_THAT(outcome_of({program("skald"), "demo"}, {"PATH=" + deep.string()}),
             StartsWith("1: ") && Contains("redis-server"));
}

struct Launchers : Alone {
  Launchers() {
    fs::create_directory_symlink(source_folder(), folder / "my skald");
    fs::create_directory_symlink(build_folder(), folder / "my build");
  }
  ~Launchers() { std::ignore = script({"stack", "down"}); }

  [[nodiscard]] std::string script(Words command) const {
    command.front() = folder / "my skald/scripts" / command.front();
    command.insert(command.begin(), {"env", "--chdir", folder.path()});
    return outcome_of(command, {"SKALD_BUILD=" + (folder / "my build").string(), "SKALD_DATA=" + data.string(),
                                "SKALD_LISTEN=" + endpoint, "SKALD_CONNECT="});
  }

  fs::path data = folder / "my data";
  std::string endpoint = "ipc://" + (folder / "my socket").string();
};

TEST_CASE_METHOD(Launchers, "the launchers bring a stack up, add to it and take it down") {
  REQUIRE_THAT(script({"stack", "up"}), StartsWith("0: ") && Contains("worker-2 is ready"));
  CHECK_THAT(skald_at(endpoint, {"start", "order", "--wait", "--input",
                                 R"({"customer": "vip-1", "card": "good", "items": [{"sku": "mug", "count": 1}]})"}),
             Contains("completed"));
  CHECK_THAT(script({"stack", "up"}), StartsWith("1: ") && Contains("running already"));
  CHECK_THAT(script({"start-workers", "2", "--plugin", "my build/plugins/noop.so"}), Contains("worker-4 is ready"));
  CHECK_THAT(script({"start-workers", "1", "--plugin", "absent.so"}), StartsWith("1: ") && Contains("absent.so"));
  CHECK_THAT(script({"stack", "status"}), StartsWith("0: ") && Contains("worker-4 is running"));
  CHECK_THAT(script({"stack", "down"}), StartsWith("0: "));
  CHECK_THAT(script({"stack", "status"}), StartsWith("1: orchestrator is not running"));
  CHECK(eventually([&] { return processes() == 0; }));
}

TEST_CASE_METHOD(Launchers, "the launchers leave no half stack, and touch nothing that they did not start") {
  CHECK_THAT(script({"start-orchestrator", "--retention", "soon"}), StartsWith("1: ") && Contains("not a duration"));
  CHECK_THAT(script({"start-workers", "many"}), StartsWith("2: usage"));
  CHECK_THAT(script({"stack", "up", file("skald.yaml", "worker: {plugin: absent.so}")}),
             StartsWith("1: ") && Contains("absent.so"));
  CHECK(eventually([&] { return processes() == 0; }));

  Stack other;
  CHECK_THAT(script({"start-orchestrator", "--listen", other.endpoint()}), Contains("another orchestrator"));
  write_file(data / "run/orchestrator.pid", fmt::format("{}\nfrom an earlier boot\n", other.orchestrator().id()));
  CHECK(script({"stack", "down"}) == "0: ");
  CHECK_THAT(skald_at(other.endpoint(), {"ping"}), StartsWith("0: "));
}

}  // namespace
}  // namespace skald::test
