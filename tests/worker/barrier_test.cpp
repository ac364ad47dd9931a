// The barrier inside real workers. Its rules are tested in tests/participant.

#include <catch2/catch.hpp>
#include <skald/sqlite.hpp>

#include "tests/worker/stand_in.hpp"

using namespace skald;
using namespace skald::test;

TEST_CASE("repeats and compensations may race on threads and in processes") {
  const TemporaryFolder folder;
  const std::string file = folder / "bank.db";
  const Barrier bank{sqlite(file, {.durable = false})};
  bank.transact([](Transaction& sql) { sql.execute("CREATE TABLE account AS SELECT 100 AS balance"); });
  StandIn orchestrator;
  const std::vector<std::string> flags{"--plugin", test_plugin("bank"), "--set", "bank.file=" + file, "--threads", "3"};
  const WorkerProcess first{orchestrator, flags};
  const WorkerProcess second{orchestrator, flags};
  REQUIRE(orchestrator.until([&] { return orchestrator.connections.size() == 2; }));

  constexpr int actions = 100;
  for (int number = 0; number < actions; ++number) {
    const std::string key = std::to_string(number);
    const Errand action{.handler = "bank.add", .input = encode(-1), .key = key};
    Errand compensation{.handler = "bank.add", .input = encode(1), .key = "undo-" + key};
    compensation.extras = {{"phase", encode("compensation")}, {"action_key", encode(key)}};
    for (int sending = 0; sending < 4; ++sending) {
      const bool compensated = number % 2 == 0;
      orchestrator.submit(compensated && (sending + number / 2) % 2 == 0 ? compensation : action);
    }
  }
  REQUIRE(orchestrator.until([&] { return orchestrator.all_answered(); }));
  CHECK(orchestrator.count([](const Errand& errand) { return errand.status == "error"; }) == 0);
  bank.transact([](Transaction& sql) { CHECK(sql.first<int>("SELECT balance FROM account") == 100 - actions / 2); });
}
