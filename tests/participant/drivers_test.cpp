// What a handler can do with each database, and what it is told when it cannot.
#include <future>

#include <catch2/catch.hpp>
#include <skald/postgres.hpp>
#include <skald/redis.hpp>
#include <skald/sqlite.hpp>

#include "common/redis.hpp"
#include "tests/participant/servers.hpp"
#include "worker/plugin/bytes.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

TEST_CASE("SQL takes parameters and gives rows") {
  struct Row {
    std::string name;
    std::int64_t big;
    double ratio;
    std::vector<std::byte> bytes;
    std::optional<std::string> note;
    SKALD_FIELDS(name, big, ratio, bytes, note)
  };
  const SqlDatabase data{GENERATE("sqlite", "postgres")};
  const std::string name = "'; DROP TABLE things; --";
  const std::vector<std::byte> zero{{}};
  data.execute("CREATE TABLE things (name TEXT, big BIGINT, ratio DOUBLE PRECISION, bytes BYTEA, note TEXT)");
  CHECK(data.execute("INSERT INTO things VALUES ($2, $1, $3, $4, $5), ('', $1, 0, $7, $6)", INT64_MAX, name, 0.1,
                     std::vector<std::byte>{}, std::nullopt, "", zero) == 2);
  CHECK(data.execute("SELECT 1") == 0);
  CHECK(data.execute("UPDATE things SET big = big; UPDATE things SET big = big WHERE name = ''") == 3);
  CHECK(data.one("SELECT sum(big) FROM things WHERE name = ''") == INT64_MAX);
  Barrier{data.database}.transact([&](Transaction& sql) {
    const auto rows = sql.all<Row>("SELECT * FROM things ORDER BY name DESC");
    CHECK(encode(rows) == encode(std::vector<Row>{{name, INT64_MAX, 0.1, {}, {}}, {"", INT64_MAX, 0, zero, ""}}));
    CHECK(!sql.first<Row>("SELECT * FROM things WHERE name = $1", "nobody"));
    CHECK_THROWS_WITH(sql.first<int>("SELECT name FROM things"), "row.name is text; it must be an integer");
    for (int number = 0; number < 300; ++number) REQUIRE(sql.first<int>(fmt::format("SELECT {}", number)) == number);
  });

  CHECK_THROWS_WITH(data.execute("SELEKT"), Contains("syntax error"));
  CHECK_THROWS(data.execute("SELECT $1, $2", 1));
  CHECK_THROWS(data.execute("SELECT $1", 1, 2));
  CHECK_THROWS_WITH(data.execute("SELECT $1", std::vector{1}), Contains("$1 is a list"));
  CHECK_THROWS_WITH(data.execute(std::string_view{"SELECT 1;\0", 10}), Contains("zero byte"));
}

TEST_CASE("a handler cannot leave its transaction, and needs a key") {
  const SqlDatabase data{GENERATE("sqlite", "postgres")};
  const Barrier barrier{data.database};
  data.execute("CREATE TABLE things (id INTEGER PRIMARY KEY)");
  CHECK_THROWS_WITH(data.execute("INSERT INTO things VALUES (1); COMMIT"), Contains("may not begin, commit or roll"));
  CHECK_THROWS_WITH(barrier.transact([&](Transaction&) { data.execute("SELECT 1"); }), Contains("inside another"));
  CHECK_THROWS_WITH(barrier.run(Command{skald_command{}}, {}), Contains("needs a key"));

  const skald_command command{.key = worker::bytes_of("a")};
  const auto refusing = [](const Command&, Transaction& sql) {
    CHECK_THROWS(sql.execute("INSERT INTO things VALUES (1); INSERT INTO things VALUES (1)"));
    return failed("taken");
  };
  CHECK(barrier.run(Command{command}, refusing).status == Status::failed);
  CHECK(data.one("SELECT count(*) FROM things") == 0);
}

TEST_CASE("SQLite is durable by default, and says why it cannot go on") {
  const SqlDatabase data{"sqlite"};
  const Barrier barrier{sqlite(data.name)};
  const Barrier hasty{sqlite(data.name, {.lock_timeout = Duration{10}})};
  barrier.transact([&](Transaction& sql) {
    CHECK(sql.first<int>("PRAGMA synchronous") == 2);
    CHECK(sql.first<std::string>("PRAGMA journal_mode") == "wal");
    CHECK_THROWS_WITH(hasty.transact([](Transaction&) {}), Contains("locked"));
    CHECK(data.one("SELECT count(*) FROM skald_barrier") == 0);
  });
  const auto carrying_on = [](Transaction& sql) {
    CHECK_THROWS(sql.execute("INSERT OR ROLLBACK INTO skald_barrier (key) VALUES ('a')"));
    sql.execute("DROP TABLE skald_barrier");
  };
  CHECK_THROWS_WITH(barrier.transact(carrying_on), Contains("rolled the transaction back"));
  CHECK_THROWS_WITH(data.execute("SELECT :name", 1), Contains("written $1"));
  CHECK_THROWS_WITH(data.execute("SELECT $1", UINT64_MAX), Contains("SQLite cannot hold"));
  write_file(data.folder / "text", std::string(4096, 'x'));
  CHECK_THROWS_WITH(sqlite(data.folder / "text"), Contains("not a database"));
  CHECK_THROWS_WITH(sqlite(data.folder / "no/such.db"), Contains("no/such.db"));
  CHECK_THROWS_WITH(sqlite(""), Contains("empty"));
}

TEST_CASE("PostgreSQL is durable by default, and says why it cannot go on") {
  const SqlDatabase data{"postgres"};
  std::vector<std::future<Barrier>> starting(6);
  for (auto& each : starting) each = std::async(std::launch::async, [&] { return Barrier{data.open()}; });
  for (auto& each : starting) CHECK_NOTHROW(each.get());

  const Barrier barrier{postgres(data.name + "&options=-csynchronous_commit%3Doff", {.idle_timeout = Duration{200}})};
  const Barrier hasty{postgres(data.name, {.lock_timeout = Duration{10}})};
  const auto locking = [](Transaction& sql) { sql.execute("LOCK skald_barrier"); };
  const auto frozen = [&](Transaction& sql) {
    CHECK(sql.first<std::string>("SHOW synchronous_commit") == "on");
    locking(sql);
    CHECK_THROWS_WITH(hasty.transact(locking), Contains("lock timeout"));
    Barrier{data.database}.transact(locking);
  };
  CHECK_THROWS_WITH(barrier.transact(frozen), Contains("idle-in-transaction"));

  CHECK(data.one<bool>("SELECT $1::boolean", true));
  CHECK(data.one<std::string>("SELECT 0.10::numeric") == "0.10");
  CHECK_THROWS_WITH(data.execute("SELECT $1", std::string_view{"a\0b", 3}), Contains("cannot hold"));
  CHECK_THROWS_WITH(data.execute("COPY skald_barrier TO STDOUT"), Contains("COPY"));
  const auto carrying_on = [](Transaction& sql) { CHECK_THROWS(sql.execute("SELECT 1 / 0")); };
  CHECK_THROWS_WITH(barrier.transact(carrying_on), Contains("aborted"));
}

TEST_CASE("no error holds a password") {
  const TemporaryFolder empty;
  const std::string nowhere = "/shop?host=" + empty.path().string();
  for (const char* password : {"sesame", "sesame%zz", "open@sesame", "open/sesame", "sesame/open"}) {
    CHECK_THROWS_WITH(postgres(fmt::format("postgresql://me:{}@{}", password, nowhere)), !Contains("sesame"));
  }
  CHECK_THROWS_WITH(RedisBarrier{"unix://me:sesame@" + (empty / "socket").string()},
                    Contains("Redis at unix://") && !Contains("sesame"));
}

TEST_CASE("a Redis transaction reads at once and writes at the end") {
  redis::Connection other{redis::Address::parse(shared_redis().url()).value(), {}};
  other.ask(redis::Command{"FLUSHALL"});
  const RedisBarrier barrier{shared_redis().url(), {.durable = false, .conflict_timeout = Duration{20}}};
  barrier.transact([](RedisTransaction& redis) {
    redis.write("HSET", "hash", "big", INT64_MAX, "ratio", 0.1, "text", std::string{"a\0b", 3});
    CHECK(redis.first<int>("EXISTS", "hash") == 0);
  });
  barrier.transact([](RedisTransaction& redis) {
    CHECK(redis.first<std::int64_t>("HGET", "hash", "big") == INT64_MAX);
    CHECK(redis.first<double>("HGET", "hash", "ratio") == 0.1);
    CHECK(redis.first("TYPE", "hash") == "hash");
    CHECK(!redis.first("GET", "nothing"));
    CHECK(encode(redis.all<std::optional<std::string>>("HMGET", "hash", "nothing", "text")) ==
          std::string{"\x92\xc0\xa3"
                      "a\0b",
                      6});
    CHECK_THROWS_WITH(redis.first<int>("HGET", "hash", "big"), Contains("not a number"));
    CHECK_THROWS_WITH(redis.first("DEL", "hash"), Contains("not allowed"));
  });
  const auto outrun = [&](RedisTransaction& redis) {
    (void)redis.first("MGET", "first", "second");
    other.ask(redis::Command{"INCR", "second"});
  };
  CHECK_THROWS_WITH(barrier.transact(outrun), Contains("kept changing"));

  const skald_command command{.key = worker::bytes_of("a")};
  const auto incrementing = [&](const Words& keys) {
    return barrier.run(Command{command}, [&](const Command&, RedisTransaction& redis) {
      for (const std::string& key : keys) redis.write("INCR", key);
      return ok();
    });
  };
  SECTION("a fault in the first write leaves no trace") {
    CHECK_THROWS_WITH(incrementing({"hash", "count"}), Contains("INCR failed: WRONGTYPE"));
    CHECK(incrementing({"count"}).status == Status::ok);
  }
  SECTION("a fault in a later one is neither repeated nor passed off as done") {
    CHECK_THROWS_WITH(incrementing({"count", "hash"}), Contains("WRONGTYPE"));
    const Outcome repeat = incrementing({"count"});
    CHECK(repeat.status == Status::error);
    CHECK_THAT(repeat.message, Contains("then delete skald_barrier:a"));
  }
  SECTION("a full Redis refuses all of them") {
    other.ask(redis::Command{"CONFIG", "SET", "maxmemory", 1});
    CHECK_THROWS_WITH(incrementing({"count"}), Contains("OOM"));
    other.ask(redis::Command{"CONFIG", "SET", "maxmemory", 0});
    CHECK(incrementing({"count"}).status == Status::ok);
  }
  CHECK(other.ask(redis::Command{"GET", "count"}).number() == 1);
}

TEST_CASE("a Redis that could lose rows is refused") {
  CHECK_THROWS_WITH(RedisBarrier{shared_redis().url()}, Contains("set 'appendfsync always'"));
  const auto server = DatabaseServer::redis(true);
  CHECK_NOTHROW(RedisBarrier{server->url()});
  redis::Connection{redis::Address::parse(server->url()).value(), {}}.ask(
      redis::Command{"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  CHECK_THROWS_WITH(RedisBarrier(server->url(), {.durable = false}), Contains("noeviction"));
}
