// The barrier's one behaviour, on SQLite, PostgreSQL and Redis.
#include <atomic>
#include <future>

#include <catch2/catch.hpp>
#include <skald/client.hpp>

#include "tests/participant/bank.hpp"

using namespace skald;
using namespace skald::test;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

std::unique_ptr<Bank> each_bank() {
  const std::string kind = GENERATE("sqlite", "postgres", "redis");
  UNSCOPED_INFO("on " << kind);
  return Bank::open(kind);
}

// Runs `second` while `first` is between its writes and its commit, and returns both answers. On SQL the second then
// waits for the first, and on Redis it overtakes it.
std::pair<Outcome, Outcome> overlap(const Bank& bank, Phase first, const Outcome& answer,
                                    const std::function<Outcome()>& second) {
  std::future<Outcome> rival;
  Outcome outcome = bank.run(first, [&](const Command&) {
    if (!rival.valid()) rival = std::async(std::launch::async, second);
    rival.wait_for(30ms);
    return answer;
  });
  return {outcome, rival.get()};
}

}  // namespace

TEST_CASE("a repeat gets the first answer") {
  const auto bank = each_bank();
  SECTION("ok") {
    CHECK(bank->act(ok(2.0)).output == encode(2.0));
    CHECK(bank->act(failed("second")).output == encode(2.0));
    CHECK(bank->balance() == 90);
    CHECK(bank->undo(ok(0)).output == encode(0));
    CHECK(bank->undo(ok(2)).output == encode(0));
    CHECK(bank->act().output == encode(2.0));
  }
  SECTION("a refusal, whose writes are undone, and which needs no compensation") {
    CHECK(bank->act(failed("no")).status == Status::failed);
    CHECK(bank->act().message == "no");
    CHECK(bank->undo().status == Status::ok);
  }
  SECTION("a refusal that quotes bytes which are not text") {
    CHECK(bank->act(failed({"no\0\xff", 4})).status == Status::failed);
    CHECK(bank->act().message.starts_with("no"));
  }
  CHECK(bank->balance() == 100);
}

TEST_CASE("an error or an exception leaves no trace") {
  const auto bank = each_bank();
  CHECK(bank->act(error("later")).status == Status::error);
  CHECK_THROWS_WITH(bank->run(Phase::action, [](const Command&) -> Outcome { throw std::runtime_error{"boom"}; }),
                    "boom");
  CHECK(bank->rows() == 0);
  CHECK(bank->act().status == Status::ok);
  CHECK(bank->undo(error("later")).status == Status::error);
  CHECK(bank->balance() == 90);
  CHECK(bank->undo().status == Status::ok);
  CHECK(bank->balance() == 100);
}

TEST_CASE("only an action's refusal is final") {
  const auto bank = each_bank();
  SECTION("a compensation") {
    (void)bank->act();
    CHECK(bank->undo(failed("frozen")).message == "frozen");
    CHECK(bank->balance() == 90);
  }
  SECTION("a pending compensation of a pending action") {
    (void)bank->act(pending());
    (void)bank->undo(pending());
    CHECK(bank->settle("c", failed("frozen")).status == Status::failed);
  }
  SECTION("a notification") {
    (void)bank->act();
    CHECK(bank->run(Phase::notify, Bank::always(failed("no"))).status == Status::failed);
    CHECK(bank->run(Phase::notify, Bank::always(ok())).status == Status::ok);
  }
  const std::int64_t before = bank->balance();
  CHECK(bank->undo(ok(1)).output == encode(1));
  CHECK(bank->undo(ok(2)).output == encode(1));
  CHECK(bank->balance() == before + 10);
}

TEST_CASE("a compensation with no action does nothing, and blocks the action") {
  const auto bank = each_bank();
  CHECK(bank->undo().status == Status::ok);
  CHECK(bank->act().status == Status::failed);
  CHECK(bank->undo().status == Status::ok);
  CHECK(bank->balance() == 100);
}

TEST_CASE("a compensation learns the result that the orchestrator never heard") {
  const auto bank = each_bank();
  (void)bank->act(ok("hold-7"));
  const auto echo = [](const Command& command) { return ok(command.result<std::string>()); };
  CHECK(bank->run(Phase::compensation, echo).output == encode("hold-7"));
}

TEST_CASE("a pending action is settled once, unless it was compensated") {
  const auto bank = each_bank();
  CHECK_THROWS_WITH(bank->settle("a", ok()), Contains("no row for the key 'a'"));
  CHECK(bank->act(pending()).status == Status::pending);
  CHECK(bank->act().status == Status::pending);
  SECTION("settled") {
    CHECK(bank->settle("a", error("later")).status == Status::error);
    CHECK(bank->settle("a", ok(1)).output == encode(1));
    CHECK(bank->settle("a", ok(2)).output == encode(1));
    CHECK(bank->act().output == encode(1));
    CHECK(bank->balance() == 89);
  }
  SECTION("compensated") {
    CHECK(bank->undo().status == Status::ok);
    CHECK(bank->settle("a", ok()).status == Status::failed);
    CHECK(bank->balance() == 100);
  }
  SECTION("settled while it is being compensated") {
    const auto settled = overlap(*bank, Phase::compensation, ok(), [&] { return bank->settle("a", ok()); }).second;
    CHECK(bank->act().status == settled.status);
    CHECK(bank->balance() == (settled.status == Status::ok ? 99 : 100));
  }
}

TEST_CASE("a row of another format is not guessed at") {
  const auto bank = each_bank();
  (void)bank->act();
  bank->set_column("a", "format", 2);
  CHECK_THROWS_WITH(bank->act(), Contains("format 2"));
  CHECK(bank->prune(wall_clock() + 1h) == 0);
}

TEST_CASE("commands that overlap have the effect of one order or the other") {
  const auto bank = each_bank();
  SECTION("two attempts") {
    const auto [first, second] = overlap(*bank, Phase::action, ok(1), [&] { return bank->act(ok(2)); });
    CHECK(first.output == second.output);
    CHECK(bank->balance() == 90);
  }
  SECTION("two attempts, of which the first comes to nothing") {
    CHECK(overlap(*bank, Phase::action, error("no"), [&] { return bank->act(); }).second.status == Status::ok);
    CHECK(bank->balance() == 90);
  }
  SECTION("an action and its compensation") {
    CHECK(overlap(*bank, Phase::action, ok(), [&] { return bank->undo(); }).second.status == Status::ok);
    CHECK(bank->balance() == 100);
  }
  SECTION("two new tries of a compensation") {
    (void)bank->act();
    (void)bank->undo(failed("frozen"));
    (void)overlap(*bank, Phase::compensation, ok(), [&] { return bank->undo(); });
    CHECK(bank->balance() == 100);
  }
}

TEST_CASE("more threads than connections may race") {
  const auto bank = each_bank();
  constexpr int steps = 60, threads = 20, sendings = 4;
  std::atomic<int> next = 0;
  const auto race = [&] {
    for (int sending = next++; sending < steps * sendings; sending = next++) {
      const int step = sending / sendings;
      const bool compensates = step % 2 == 0 && (sending + step / 2) % 2 == 0;
      (void)bank->run(compensates ? Phase::compensation : Phase::action, Bank::always(ok()), std::to_string(step));
    }
  };
  std::vector<std::future<void>> racers(threads);
  for (auto& racer : racers) racer = std::async(std::launch::async, race);
  for (auto& racer : racers) racer.get();
  CHECK(bank->balance() == 100 - 10 * steps / 2);
}

TEST_CASE("a lost connection loses and doubles nothing") {
  const std::string kind = GENERATE("postgres", "redis");
  CAPTURE(kind);
  DatabaseServer& server = kind == "redis" ? shared_redis() : shared_postgres();
  const auto bank = Bank::open(kind);
  const auto crashing = [&](const Command&) {
    server.crash();
    return ok();
  };
  CHECK_THROWS(bank->run(Phase::action, crashing));
  CHECK_THROWS_WITH(bank->act(), Contains(kind == "redis" ? "Redis at" : "PostgreSQL: "));
  server.start();
  CHECK(bank->balance() == 100);
  CHECK(bank->act(ok(1)).status == Status::ok);

  server.crash();  // While its connection is idle, which costs no attempt.
  server.start();
  CHECK(bank->act(ok(2)).output == encode(1));
  CHECK(bank->balance() == 90);
}

TEST_CASE("pruning takes the old rows that are not pending") {
  const auto bank = each_bank();
  constexpr int old_rows = 1100;  // More than one slice.
  for (int step = 0; step < old_rows; ++step) (void)bank->run(Phase::action, Bank::always(ok()), std::to_string(step));
  (void)bank->run(Phase::action, Bank::always(pending()), "open");
  (void)bank->act();
  const Time before = wall_clock() + 1ms;
  bank->set_column("a", "written_at", before.time_since_epoch().count());
  CHECK(bank->prune(before - 1h) == 0);
  CHECK(bank->prune(before) == old_rows);
  CHECK(bank->rows() == 2);

  // A compensation whose action was pruned too soon must not pass for one that has nothing to undo.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Outcome outcome = bank->run(Phase::compensation, Bank::always(ok()), "7", encode("hold-7"));
    CHECK(outcome.status == Status::error);
    CHECK_THAT(outcome.message, Contains("pruned"));
  }
}

TEST_CASE("skald prune keeps what an unfinished saga may need") {
  static const Stack stack;
  Client client = Client::connect({stack.endpoint()}).value();
  const auto bank = each_bank();
  REQUIRE(client.define("{saga: slow, steps: [{name: wait, signal: go}]}"));
  const Summary saga = client.start({"slow"}).value();
  const Time horizon = saga.started_at - std::chrono::days{7};
  (void)bank->act();
  (void)bank->undo();
  bank->set_column("a", "written_at", (horizon - 1ms).time_since_epoch().count());
  bank->set_column("c", "written_at", horizon.time_since_epoch().count());

  const Words prune{program("skald"), "--connect", stack.endpoint(), "prune"};
  const Words environment{"SKALD_DATABASE=" + bank->name()};
  CHECK_THAT(run(prune, environment).output, Contains("Pruned 1 rows older than 7d."));
  CHECK(bank->rows() == 1);
  REQUIRE(client.cancel(saga.id));
  CHECK(run(prune, environment).status == 0);
  CHECK(bank->rows() == 0);
  CHECK_THAT(run({program("skald"), "prune", bank->name(), "--keep", "1s"}).output, Contains("at least 1h"));
}
