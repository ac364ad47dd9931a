// A commit counts once, and a replaced owner writes nothing, whichever way the commit goes.
#include <catch2/catch.hpp>

#include "orchestrator/store/fence.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::test {
namespace {

using Catch::Contains;
using redis::Command;

struct Owned {
  Owned() {
    connect();
    REQUIRE(owner.try_to_take(*connection));
    commit();
    server.ask("SLOWLOG", "RESET");
  }

  void commit(const std::string& key = {}) {
    store::Transaction transaction{keys};
    if (!key.empty()) transaction.call("HSET", key, "field", "value");
    transaction.call("HINCRBY", keys.definitions, "count", 1);
    owner.prepare(std::move(transaction), true);
    owner.commit(*connection);
  }
  void connect() { connection.emplace(redis::Address::parse(server.url("skald:secret")).value(), std::stop_token{}); }
  void depose() {
    server.ask("HSET", keys.meta, "lease", 1);
    redis::Connection other{redis::Address::parse(server.url()).value(), {}};
    REQUIRE(store::Fence{keys, store::Durability::relaxed}.try_to_take(other));
  }

  [[nodiscard]] std::uint64_t commits() const { return server.ask("HGET", keys.definitions, "count").number() - 1; }
  [[nodiscard]] std::size_t commits_through_lua() const {
    const redis::Reply log = server.ask("SLOWLOG", "GET", -1);
    std::size_t count = 0;
    for (std::size_t entry = 0; entry < log.size(); ++entry) {
      const redis::Element words = log[entry][3];
      for (std::size_t word = 1; word < words.size(); ++word) count += words[word].text() == "HINCRBY" ? 1 : 0;
    }
    return count;
  }

  const RedisServer server{{"slowlog-log-slower-than 0", "user skald on >secret ~* +@all"}};
  const store::Keys keys{"default"};
  store::Fence owner{keys, store::Durability::relaxed};
  std::optional<redis::Connection> connection;
};

TEST_CASE_METHOD(Owned, "commits that follow one another keep their calls out of Lua") {
  for (int count = 0; count < 3; ++count) commit();
  CHECK(commits() == 3);
  CHECK(commits_through_lua() == 0);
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
  CHECK_THROWS_AS(commit(), store::Deposed);
  CHECK_THROWS_AS(owner.commit(*connection), store::Deposed);
  CHECK(commits() == static_cast<std::uint64_t>(commits_between));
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

TEST_CASE_METHOD(Owned, "a key that was never ours holds its commit up, until it is gone") {
  server.ask("SET", keys.bulky, "foreign");
  CHECK_THROWS_AS(commit(keys.bulky), redis::Failure);
  CHECK(commits() == 0);
  server.ask("DEL", keys.bulky);
  owner.commit(*connection);
  CHECK(commits() == 1);
}

TEST_CASE_METHOD(Owned, "a key of ours that has been overwritten stops the owner") {
  commit(keys.archive);
  server.ask("SET", keys.archive, "foreign");
  CHECK_THROWS_WITH(commit(keys.archive), Contains("something else has overwritten a key") && Contains("WRONGTYPE"));
}

}  // namespace
}  // namespace skald::test
