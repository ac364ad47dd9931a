// A commit counts once, and a replaced owner writes nothing, whichever way the commit goes.
#include <catch2/catch.hpp>

#include "orchestrator/store/fence.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::test {
namespace {

using Catch::Contains;
using redis::Command;
using Words = std::vector<std::string_view>;

struct Owned {
  Owned() {
    connect();
    REQUIRE(owner.try_to_take(*connection));
    commit();
    server.ask("SLOWLOG", "RESET");
  }

  // Like a real one, it sets fields, and then makes a call that must count once, and only if they are set.
  void commit(store::Transaction transaction = {}) {
    const std::string value = std::to_string(owner.committed());
    transaction.set_ahead(keys.archive, Words{"first", value, "bulk", value, "last", value});
    transaction.call("XADD", keys.log, "*", "e", value);
    owner.prepare(std::move(transaction), true);
    owner.commit(*connection);
  }
  void connect() { connection.emplace(redis::Address::parse(server.url("skald:secret")).value(), std::stop_token{}); }
  void depose() {
    server.ask("HSET", keys.meta, "lease", 1);
    redis::Connection other{redis::Address::parse(server.url()).value(), {}};
    REQUIRE(store::Fence{keys, store::Durability::relaxed}.try_to_take(other));
  }

  [[nodiscard]] std::uint64_t commits() const { return server.ask("XLEN", keys.log).number() - 1; }
  [[nodiscard]] std::uint64_t field(std::string_view name) const {
    return server.ask("HGET", keys.archive, name).number();
  }
  [[nodiscard]] std::size_t commits_through_lua() const {
    const redis::Reply log = server.ask("SLOWLOG", "GET", -1);
    std::size_t count = 0;
    for (std::size_t entry = 0; entry < log.size(); ++entry) {
      const redis::Element words = log[entry][3];
      for (std::size_t word = 1; word < words.size(); ++word)
        count += words[word].text() == "bulk" && words[0].text() == "EVAL" ? 1 : 0;
    }
    return count;
  }

  const RedisServer server{{"slowlog-log-slower-than 0", "user skald on >secret ~* +@all"}};
  const store::Keys keys{"default"};
  store::Fence owner{keys, store::Durability::relaxed};
  std::optional<redis::Connection> connection;
};

TEST_CASE_METHOD(Owned, "commits that follow one another keep most fields out of Lua") {
  for (int count = 0; count < 3; ++count) commit();
  CHECK(commits() == 3);
  CHECK(commits_through_lua() == 0);
  CHECK(field("bulk") == owner.committed() - 1);
  CHECK(server.ask("HGET", keys.meta, "commit").number() == owner.committed());
}

TEST_CASE_METHOD(Owned, "after a disturbance, one commit goes through Lua") {
  SECTION("a write to the fence") { server.ask("HSET", keys.meta, "asked", 1); }
  SECTION("a read on the same connection") { CHECK(connection->ask(Command{"ECHO", "mine"}).text() == "mine"); }
  SECTION("a new connection") { connect(); }
  commit();
  commit();
  CHECK(commits() == 2);
  CHECK(commits_through_lua() == 1);
}

TEST_CASE_METHOD(Owned, "a replaced owner writes nothing, whatever its ACL has come to deny") {
  const std::string rule = GENERATE("+@all", "-watch", "-multi", "-exec", "-@transaction");
  const int commits_between = GENERATE(0, 1, 2);
  CAPTURE(rule, commits_between);
  server.ask("ACL", "SETUSER", "skald", rule);
  for (int count = 0; count < commits_between; ++count) commit();
  depose();
  const std::uint64_t before = field("bulk");
  CHECK_THROWS_AS(commit(), store::Deposed);
  CHECK_THROWS_AS(owner.commit(*connection), store::Deposed);
  CHECK(commits() == static_cast<std::uint64_t>(commits_between));
  CHECK(field("bulk") == before);
}

TEST_CASE_METHOD(Owned, "a full Redis takes commits") {
  server.ask("CONFIG", "SET", "maxmemory", 1);
  commit();
  commit();
  CHECK(commits() == 2);
}

TEST_CASE_METHOD(Owned, "a Redis that is wiped between two commits takes no part of the second") {
  server.ask("FLUSHALL");
  CHECK_THROWS_WITH(commit(), Contains("lost acknowledged changes"));
  CHECK(server.ask("DBSIZE").number() == 0);
}

TEST_CASE_METHOD(Owned, "a commit of which a part fails does not count, until it is sent again") {
  const std::string rule = GENERATE("-time", "-hmget", "-hset", "-xadd", "-eval", "-@write", "+@all");
  CAPTURE(rule);
  server.ask("ACL", "SETUSER", "skald", rule);
  if (rule == "+@all") server.ask("SET", keys.archive, "foreign");
  CHECK_THROWS_AS(commit(), redis::Failure);
  CHECK(commits() == 0);
  CHECK(server.ask("HGET", keys.meta, "commit").number() == owner.committed());

  server.ask("ACL", "SETUSER", "skald", "+@all");
  server.ask("DEL", keys.archive);
  connect();
  owner.commit(*connection);
  CHECK(commits() == 1);
  CHECK(field("bulk") == owner.committed() - 1);
}

TEST_CASE_METHOD(Owned, "a script that fails at once leaves only what a successor writes over") {
  const std::string journal(GENERATE(1, store::bulky_bytes + 1), 'j');
  const auto ending = [&](const char* id, bool again, std::optional<scheduler::Position> logged_at) {
    return scheduler::Archived{0, id, journal, again, logged_at};
  };
  std::vector<scheduler::Batch> batches{{.log = "0123456789", .log_end = 110}, {.log = "01234", .log_end = 115}};
  batches[0].definitions.push_back({"order", 1, "source"});
  batches[0].lock_places[1] = "place";
  batches[1].archived[{"order", saga::State::completed}] = {
      ending("in the log", false, 99), ending("in this commit's log", false, 100), ending("in no log", false, {}),
      ending("reopened in no log", true, {})};
  store::Transaction transaction;
  add_batches(transaction, keys, batches);
  owner.prepare(std::move(transaction), true);

  server.ask("DEL", keys.archive, keys.log);
  server.ask("ACL", "SETUSER", "skald", "-time");
  CHECK_THROWS_AS(owner.commit(*connection), redis::Failure);
  const bool bulky = journal.size() > store::bulky_bytes;
  CHECK(server.ask("DBSIZE").number() == (bulky ? 3 : 2));
  CHECK(server.ask("HEXISTS", keys.meta, "log_end").number() == 0);
  CHECK(server.ask("HLEN", keys.archive).number() == 1);
  CHECK(server.ask("HLEN", keys.bulky).number() == (bulky ? 1 : 0));
  CHECK(server.ask("HGET", bulky ? keys.bulky : keys.archive, "in the log").text() == journal);
}

TEST_CASE_METHOD(Owned, "calls on one key keep their order") {
  store::Transaction transaction;
  transaction.call("HDEL", keys.archive, "bulk");
  transaction.set_ahead(keys.bulky, Words{"twice", "1", "twice", "2"});
  commit(std::move(transaction));
  CHECK(field("bulk") == owner.committed() - 1);
  CHECK(server.ask("HGET", keys.bulky, "twice").number() == 2);
}

}  // namespace
}  // namespace skald::test
