// The barrier on a real SQLite file.

#include <catch2/catch.hpp>
#include <skald/sqlite.hpp>

#include "common/time.hpp"
#include "tests/worker/stand_in.hpp"
#include "worker/plugin/bytes.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

namespace {

// One account, from which actions take 10 and to which compensations return it.
struct Bank {
  TemporaryFolder folder;
  std::string file = folder / "bank.db";
  Barrier barrier{sqlite(file, {.durable = false})};

  Bank() { execute("CREATE TABLE account (balance INTEGER); INSERT INTO account VALUES (100); -- The only row."); }

  template <typename... Parameters>
  std::int64_t execute(std::string_view statement, const Parameters&... parameters) const {
    std::int64_t changed = 0;
    barrier.transact([&](Transaction& sql) { changed = sql.execute(statement, parameters...); });
    return changed;
  }

  [[nodiscard]] std::int64_t number(std::string_view query) const {
    std::int64_t found = 0;
    barrier.transact([&](Transaction& sql) { found = sql.first<std::int64_t>(query).value(); });
    return found;
  }
  [[nodiscard]] std::int64_t balance() const { return number("SELECT balance FROM account"); }

  [[nodiscard]] Outcome run(Phase phase, std::string_view key, const Barrier::Guarded& handler) const {
    const skald_command command{
        .phase = static_cast<std::uint32_t>(phase), .key = worker::bytes_of(key), .action_key = worker::bytes_of("a")};
    return barrier.guard(handler)(Command{command});
  }
  [[nodiscard]] Outcome act(const Outcome& answer = ok()) const { return run(Phase::action, "a", adding(-10, answer)); }
  [[nodiscard]] Outcome undo(const Outcome& answer = ok()) const {
    return run(Phase::compensation, "c", adding(10, answer));
  }

  static Barrier::Guarded adding(int amount, const Outcome& answer) {
    return [=](const Command&, Transaction& sql) {
      sql.execute("UPDATE account SET balance = balance + $1", amount);
      return answer;
    };
  }
};

}  // namespace

TEST_CASE_METHOD(Bank, "a repeat gets the first answer") {
  SECTION("ok") {
    CHECK(act(ok(2.0)).output == encode(2.0));
    barrier = Barrier{sqlite(file)};
    CHECK(act(failed("second")).output == encode(2.0));
    CHECK(balance() == 90);
    CHECK(undo(ok(1)).output == encode(1));
    CHECK(undo(ok(2)).output == encode(1));
    CHECK(act().output == encode(2.0));
  }
  SECTION("a refusal, whose writes are undone, and which needs no compensation") {
    CHECK(act(failed("no")).status == Status::failed);
    CHECK(act().message == "no");
    CHECK(undo().status == Status::ok);
  }
  CHECK(balance() == 100);
}

TEST_CASE_METHOD(Bank, "an error or an exception leaves no trace") {
  const auto throwing = [](const Command& command, Transaction& sql) -> Outcome {
    (void)adding(-10, ok())(command, sql);
    throw std::runtime_error{"boom"};
  };
  CHECK(act(error("later")).status == Status::error);
  CHECK_THROWS_WITH(run(Phase::action, "a", throwing), "boom");
  CHECK(number("SELECT count(*) FROM skald_barrier") == 0);
  CHECK(act().status == Status::ok);
  CHECK(undo(error("later")).status == Status::error);
  CHECK(balance() == 90);
  CHECK(undo().status == Status::ok);
  CHECK(balance() == 100);
}

TEST_CASE_METHOD(Bank, "a compensation with no action does nothing, and blocks the action") {
  CHECK(undo().status == Status::ok);
  CHECK(act().status == Status::failed);
  CHECK(undo().status == Status::ok);
  CHECK(balance() == 100);
}

TEST_CASE_METHOD(Bank, "a compensation learns the result that the orchestrator never heard") {
  (void)act(ok("hold-7"));
  CHECK(run(Phase::compensation, "c", [](const Command& command, Transaction&) {
          return ok(command.result<std::string>());
        }).output == encode("hold-7"));
}

TEST_CASE_METHOD(Bank, "a pending action is settled once, unless it was compensated") {
  const auto settle = [&](const Outcome& answer) {
    return barrier.settle("a", [&](Transaction& sql) {
      sql.execute("UPDATE account SET balance = balance - 1");
      return answer;
    });
  };
  CHECK_THROWS_WITH(settle(ok()), Contains("no row for the key 'a'"));
  CHECK(act(pending()).status == Status::pending);
  CHECK(act().status == Status::pending);
  SECTION("settled") {
    CHECK(settle(error("later")).status == Status::error);
    CHECK(settle(ok(1)).output == encode(1));
    CHECK(settle(ok(2)).output == encode(1));
    CHECK(act().output == encode(1));
    CHECK(balance() == 89);
  }
  SECTION("compensated") {
    CHECK(undo().status == Status::ok);
    CHECK(settle(ok()).status == Status::failed);
    CHECK(balance() == 100);
  }
}

TEST_CASE_METHOD(Bank, "rows have a format and a time, and a command needs a key") {
  const auto before = wall_clock().time_since_epoch().count();
  (void)act();
  CHECK(number("SELECT written_at FROM skald_barrier WHERE format = 1") >= before);
  execute("UPDATE skald_barrier SET format = 2");
  CHECK_THROWS_WITH(act(), Contains("format 2"));
  CHECK_THROWS_WITH(run(Phase::action, "", adding(1, ok())), Contains("needs a key"));
}

TEST_CASE_METHOD(Bank, "SQL takes parameters and gives rows") {
  struct Row {
    std::string name;
    std::int64_t big;
    double ratio;
    std::vector<std::byte> blob;
    std::optional<std::string> note;
    SKALD_FIELDS(name, big, ratio, blob, note)
  };
  const std::string name = "'; DROP TABLE account; --";
  execute("CREATE TABLE things (name TEXT UNIQUE, big INTEGER, ratio REAL, blob BLOB, note TEXT)");
  CHECK(execute("INSERT INTO things VALUES ($2, $1, $3, $4, $5), ('', $1, 0, x'00', $6)", INT64_MAX, name, 0.5,
                std::vector<std::byte>{}, std::nullopt, "") == 2);
  CHECK(execute("SELECT 1") == 0);
  barrier.transact([&](Transaction& sql) {
    const auto rows = sql.all<Row>("SELECT * FROM things ORDER BY name DESC");
    CHECK(encode(rows) == encode(std::vector<Row>{{name, INT64_MAX, 0.5, {}, {}}, {"", INT64_MAX, 0, {{}}, ""}}));
    CHECK(!sql.first<Row>("SELECT * FROM things WHERE name = ?", "nobody"));
    CHECK_THROWS_WITH(sql.first<int>("SELECT name FROM things"), "row.name is text; it must be an integer");
    for (int number = 0; number < 300; ++number) REQUIRE(sql.first<int>(fmt::format("SELECT {}", number)) == number);
  });

  CHECK_THROWS_WITH(execute("SELEKT"), Contains("bank.db") && Contains("syntax error"));
  CHECK_THROWS_WITH(execute("SELECT $2", 1), Contains("no value was given for $2"));
  CHECK_THROWS_WITH(execute("SELECT $1", 1, 2), Contains("has no $2"));
  CHECK_THROWS_WITH(execute("SELECT :name", 1), Contains("written $1"));
  CHECK_THROWS_WITH(execute("SELECT $1", UINT64_MAX), Contains("SQLite cannot hold"));
  CHECK_THROWS_WITH(execute(std::string_view{"SELECT 1;\0", 10}), Contains("zero byte"));
}

TEST_CASE_METHOD(Bank, "a handler cannot leave its transaction") {
  CHECK_THROWS_WITH(execute("UPDATE account SET balance = 0; COMMIT"), Contains("may not begin, commit or roll back"));
  CHECK_THROWS_WITH(barrier.transact([&](Transaction&) { (void)balance(); }), Contains("inside another"));
  const auto carrying_on = [](Transaction& sql) {
    CHECK_THROWS(sql.execute("INSERT OR ROLLBACK INTO account (rowid) VALUES (1)"));
    sql.execute("UPDATE account SET balance = 0");
  };
  CHECK_THROWS_WITH(barrier.transact(carrying_on), Contains("rolled the transaction back"));
  CHECK(balance() == 100);
}

TEST_CASE_METHOD(Bank, "SQLite is durable by default, and says why it cannot go on") {
  Barrier{sqlite(file)}.transact([](Transaction& sql) {
    CHECK(sql.first<int>("PRAGMA synchronous") == 2);
    CHECK(sql.first<std::string>("PRAGMA journal_mode") == "wal");
  });
  const Barrier hasty{sqlite(file, {.lock_timeout = Duration{10}})};
  barrier.transact([&](Transaction&) { CHECK_THROWS_WITH(hasty.transact([](Transaction&) {}), Contains("locked")); });
  write_file(folder / "text", std::string(4096, 'x'));
  CHECK_THROWS_WITH(sqlite(folder / "text"), Contains("not a database"));
  CHECK_THROWS_WITH(sqlite(folder / "no/such.db"), Contains("no/such.db"));
  CHECK_THROWS_WITH(sqlite(""), Contains("empty"));
}

TEST_CASE("repeats and compensations may race on threads and in processes") {
  const Bank bank;
  StandIn orchestrator;
  const std::vector<std::string> flags{"--plugin", test_plugin("bank"), "--set", "bank.file=" + bank.file, "--threads",
                                       "3"};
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
  CHECK(bank.balance() == 100 - actions / 2);
}
