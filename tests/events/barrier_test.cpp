// Subscribers under a barrier, and pruning its rows.
#include <catch2/catch.hpp>

#include "events/horizon.hpp"
#include "tests/events/rig.hpp"
#include "tests/participant/servers.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

TEST_CASE("the Redis barrier takes a repeat for one, but not the same event in another namespace") {
  OnOneRedis rig;
  const RedisServer data;
  for (const std::string name_space : {"default", "other"}) {
    rig.add_worker("a:placed>done", {"--namespace=" + name_space, "database=" + data.url()});
  }
  for (int sending = 0; sending < 2; ++sending) rig.publish_round("placed", 1, 0, R"(, "errors": 1)");
  REQUIRE(rig.reaches("done", 2));
  CHECK(rig.stored("done")[0].id == rig.stored("done")[1].id);
  CHECK(data.ask("GET", "done").number() == 1);

  rig.redis->ask("XADD", events::Keys{"other"}.inbox, "*", "type", "placed", "flow", "f0", "id", 0);
  CHECK(eventually([&] { return data.ask("GET", "done").number() == 2; }));
}

TEST_CASE("an event keeps its key, and its rows are pruned, through restores under other names") {
  OnOneRedis rig;
  const RedisServer data;
  const auto skald = [&](const Words& words, const std::string& name_space) {
    const auto ran =
        run(joined(joined({program("skald")}, words), {"--redis", rig.redis->url(), "--namespace", name_space}));
    INFO(ran.output);
    REQUIRE(ran.status == 0);
    return ran.output;
  };
  const auto handle = [&](const std::string& name_space, const Words& ids) {
    Process& worker = rig.add_worker("a:placed>", {"--namespace=" + name_space, "database=" + data.url()});
    for (const std::string& id : ids) {
      rig.redis->ask("XADD", events::Keys{name_space}.inbox, "*", "type", "placed", "flow", "f", "id", id);
    }
    const std::string last = "skald_barrier:" + events::delivery_key("a", {"placed", "f", ids.back()});
    CHECK(eventually([&] { return data.ask("EXISTS", last).number() == 1; }));
    stop(worker);
  };
  handle("default", {"1"});
  for (std::string from = "default"; const std::string to : {"second", "third"}) {
    skald({"backup", rig.folder / to}, std::exchange(from, to));
    skald({"restore", rig.folder / to}, to);
  }
  handle("third", {"1", "2"});
  CHECK(data.ask("GET", "done").number() == 2);

  data.ask("HSET", "skald_barrier:event~default~old", "format", 1, "status", "ok", "written_at", 1);
  CHECK_THAT(skald({"prune", data.url()}, "third"), Contains("Pruned 1 rows"));
}

TEST_CASE("the horizon stays with an event while it waits, is a dead letter, and is replayed") {
  OnOneRedis rig;
  const std::string log = events::Keys{"default"}.log(events::partition_of(events::hash_of("old")));
  const auto horizon = [&] { return rig.ask(events::horizon).value().time_since_epoch().count(); };
  const auto trimmed = [&] { return eventually([&] { return rig.redis->ask("XLEN", log).number() == 0; }); };
  const auto start = [&](const std::string& attempts) -> Process& {
    return rig.add_worker("a:placed>", {"--retention=1ms", "attempts=" + attempts, "backoff=2s"});
  };
  CHECK(rig.ask(events::horizon).error().code == Code::not_found);
  stop(start("0"));
  const std::string data = encode(fields("errors", 99));
  const events::Event event{.type = "placed", .flow = "old", .id = "1", .data = Value::trusted(data)};
  rig.redis->ask("XADD", log, "1000-0", "records", events::Record{.event = event}.bytes());
  CHECK(horizon() == 1000);

  for (int round = 0; round < 2; ++round) {
    Process& patient = start("0");
    REQUIRE(trimmed());
    CHECK(horizon() == 1000);
    stop(patient);

    Process& hasty = start("1");
    REQUIRE(eventually([&] { return !rig.dead().empty(); }));
    CHECK(horizon() == 1000);
    stop(hasty);

    const std::string id = rig.dead().at(0).id;
    REQUIRE(rig.ask([&](const auto& session) { return (round == 0 ? events::replay : events::discard)(session, id); }));
    CHECK((horizon() == 1000) == (round == 0));
  }
}

TEST_CASE("skald prune takes the rows of sagas or of one namespace's events, and never the others") {
  const std::string kind = GENERATE("sqlite", "postgres", "redis");
  const RedisServer data;
  std::optional<SqlDatabase> sql;
  if (kind != "redis") const Barrier creator{sql.emplace(kind).database};
  const auto add_row = [&](const std::string& key, std::int64_t written_at) {
    if (!sql)
      return void(data.ask("HSET", "skald_barrier:" + key, "format", 1, "status", "ok", "written_at", written_at));
    sql->execute("INSERT INTO skald_barrier (key, format, status, written_at) VALUES ($1, 1, 'ok', $2)", key,
                 written_at);
  };
  const std::int64_t week = Duration{std::chrono::days{7}}.count();
  for (const char* key : {"1f-1-0-0a", "2f-1-0-0a", "event~default~1", "event~default-2~1"}) add_row(key, 999);
  add_row("event~default~2", 1000);

  OnOneRedis rig;
  const std::string database = sql ? sql->name : data.url();
  const Words of_events{program("skald"), "prune", database, "--redis", rig.url};
  CHECK_THAT(run(of_events).output, Contains("has no subscriber"));
  stop(rig.add_worker("a:placed>"));
  rig.redis->ask("XADD", events::Keys{"default"}.inbox, week + 1000, "type", "placed", "flow", "f");
  CHECK_THAT(run(of_events).output, Contains("Pruned 1 rows"));
  static const Stack stack;
  CHECK_THAT(run({program("skald"), "--connect", stack.endpoint(), "prune", database}).output,
             Contains("Pruned 2 rows"));
}
