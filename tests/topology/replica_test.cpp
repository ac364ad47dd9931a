// What the fence does about replicas that lag, and owners that have been replaced.
#include <csignal>

#include <catch2/catch.hpp>

#include "orchestrator/store/archive_reader.hpp"
#include "orchestrator/store/fence.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::test {
namespace {

using redis::Durability;

struct Visit : redis::Connection {
  Visit(const RedisServer& server, Durability durability)
      : Connection{redis::Address::parse(server.url()).value(), {}} {
    check_durability(*this, durability);
  }
};

// A replica counts as online only after it has reported once.
void follow(const RedisServer& replica, const RedisServer& primary) {
  replica.ask("REPLICAOF", "127.0.0.1", primary.port());
  redis::Connection connection{redis::Address::parse(primary.url()).value(), {}};
  REQUIRE(eventually([&] {
    connection.ask(redis::Command{"INCR", "probe"});
    return connection.ask(redis::Command{"WAIT", 1, 20}).number() == 1;
  }));
}

void prepare_definition(store::Fence& fence, const store::Keys& keys) {
  store::Transaction transaction;
  transaction.call("HINCRBY", keys.definitions, "count", 1);
  fence.prepare(transaction, true);
}

TEST_CASE("a commit that is sent again on a new connection still waits for the replica") {
  const RedisServer primary, replica;
  follow(replica, primary);
  const store::Keys keys{"default"};
  store::Fence fence{keys, Durability::replicated};
  const auto commit = [&] {
    Visit visit{primary, Durability::replicated};
    fence.commit(visit);
  };
  Visit first{primary, Durability::replicated};
  REQUIRE(fence.try_to_take(first));

  replica.signal(SIGSTOP);
  prepare_definition(fence, keys);
  CHECK_THROWS_WITH(commit(), Catch::Contains("no replica has confirmed"));
  CHECK_THROWS_WITH(commit(), Catch::Contains("no replica has confirmed"));
  replica.signal(SIGCONT);
  commit();
  CHECK(replica.ask("HGET", keys.definitions, "count").number() == 1);
}

TEST_CASE("behind a plain address, fsync waits for a replica for as long as that keeps up") {
  const RedisServer primary, replica;
  follow(replica, primary);
  const auto write = [&] {
    Visit visit{primary, Durability::fsync};
    visit.ask(redis::Command{"INCR", "count"});
    confirm_writes(visit, Durability::fsync);
    return visit.following.needed;
  };
  CHECK(write() == 1);
  CHECK(replica.ask("GET", "count").number() == 1);

  replica.signal(SIGSTOP);
  CHECK(eventually([&] {
    try {
      return write() == 0;
    } catch (const redis::Failure& failure) {
      REQUIRE(failure.passing());
      return false;
    }
  }));
  replica.signal(SIGCONT);
  CHECK(eventually([&] { return write() == 1; }));
}

TEST_CASE("WAITAOF is used if the server has it and every replica syncs at once") {
  const auto [setting, syncs] =
      GENERATE(table<std::string, bool>({{"appendfsync always", true}, {"appendonly no", false}}));
  const RedisServer primary, replica{{setting}};
  follow(replica, primary);
  Visit visit{primary, Durability::replicated};
  visit.ask(redis::Command{"INCR", "count"});
  confirm_writes(visit, Durability::replicated);
  const bool has_it = !primary.ask("COMMAND", "INFO", "WAITAOF")[0].is_nil();
  CHECK(primary.ask("INFO", "commandstats").info("cmdstat_waitaof").empty() == !(has_it && syncs));
  CHECK(replica.ask("GET", "count").number() == 1);
}

TEST_CASE("on a promoted replica that lags, the owner has a whole lease to write what is missing") {
  const RedisServer primary, replica;
  follow(replica, primary);
  const store::Keys keys{"default"};
  store::Fence owner{keys, Durability::relaxed}, standby{keys, Durability::relaxed};
  Visit old{primary, Durability::relaxed};
  REQUIRE(owner.try_to_take(old));
  confirm_writes(old, Durability::replicated);
  replica.ask("REPLICAOF", "NO", "ONE");
  prepare_definition(owner, keys);
  owner.commit(old);

  const auto end_lease = [&] { replica.ask("HSET", keys.meta, "lease", 1); };
  end_lease();
  Visit promoted{replica, Durability::relaxed};
  CHECK_FALSE(standby.try_to_take(promoted));
  prepare_definition(owner, keys);
  SECTION("and does so") {
    owner.commit(promoted);
    CHECK(replica.ask("HGET", keys.definitions, "count").number() == 2);
  }
  SECTION("and if it comes later than that, it reports the loss") {
    end_lease();
    CHECK(standby.try_to_take(promoted));
    CHECK_THROWS_WITH(owner.commit(promoted), Catch::Contains("lost acknowledged changes"));
  }
}

TEST_CASE("an owner hears that another is waiting, but not that it has waited itself") {
  const RedisServer server;
  Visit visit{server, Durability::fsync};
  const store::Keys keys{"default"};
  store::Fence owner{keys, Durability::fsync}, successor{keys, Durability::fsync};
  const auto is_asked = [&](store::Fence& fence, bool keep_lease) {
    fence.prepare({}, keep_lease);
    fence.commit(visit);
    return fence.asked_for();
  };
  REQUIRE(owner.try_to_take(visit));
  CHECK_FALSE(is_asked(owner, true));
  CHECK(eventually([&] { return !successor.try_to_take(visit) && is_asked(owner, true); }));
  is_asked(owner, false);
  REQUIRE(successor.try_to_take(visit));
  CHECK_FALSE(is_asked(successor, true));
}

TEST_CASE("an owner that has been replaced reads nothing from the archive") {
  const RedisServer server;
  Visit visit{server, Durability::fsync};
  const store::Keys keys{"default"};
  store::Fence owner{keys, Durability::fsync}, successor{keys, Durability::fsync};
  store::ArchiveReader archive{keys, owner.token()};
  REQUIRE(owner.try_to_take(visit));
  server.ask("HSET", keys.archive, "id", "journal");
  CHECK(archive.fetch(visit, owner.committed(), {"id"}).journals == Words{"journal"});

  server.ask("HSET", keys.meta, "lease", 1);
  REQUIRE(successor.try_to_take(visit));
  CHECK_THROWS_WITH(archive.fetch(visit, owner.committed(), {"id"}), Catch::Contains("another owner"));
}

}  // namespace
}  // namespace skald::test
