// What the orchestrator asks of Redis, and what it leaves there.
#include <csignal>

#include <catch2/catch.hpp>

#include "common/limits.hpp"
#include "tests/integration/servers.hpp"

namespace skald::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

TEST_CASE("a Redis that could lose sagas is refused, with the setting to change") {
  const auto [setting, durability, advice] = GENERATE(table<std::string, std::string, std::string>({
      {"appendonly no", "fsync", "set 'appendonly yes'"},
      {"appendfsync everysec", "fsync", "set 'appendfsync always'"},
      {"no-appendfsync-on-rewrite yes", "fsync", "set 'no-appendfsync-on-rewrite no'"},
      {"rename-command CONFIG ''", "fsync", "cannot confirm 'appendfsync always'"},
      {"maxmemory-policy volatile-lru", "fsync", "set 'maxmemory-policy noeviction'"},
      {"maxmemory-policy allkeys-lru", "relaxed", "set 'maxmemory-policy noeviction'"},
      {"maxmemory-policy allkeys-lru", "replicated", "set 'maxmemory-policy noeviction'"},
      {"appendonly yes", "replicated", "needs a replica"},
  }));
  const Redis redis{{setting}};
  const Finished refusal = refusal_of({"--redis", redis.url(), "--durability", durability});
  CHECK(refusal.status == 1);
  CHECK_THAT(refusal.output, Contains(advice));
  CHECK(redis.ask("DBSIZE").number() == 0);
}

TEST_CASE("relaxed durability takes a Redis with no files and no CONFIG, and says what that risks") {
  const Redis redis{{"appendonly no", "rename-command CONFIG ''"}};
  Orchestrator orchestrator{{"--redis", redis.url(), "--durability", "relaxed"}};
  CHECK(orchestrator.ask("start saga=instant")["state"] == "completed");
  CHECK_THAT(orchestrator.log(), Contains("durability relaxed") && Contains("may lose"));
}

TEST_CASE("a setting that turns unsafe while running holds commits back until it is put right") {
  const Redis redis;
  Orchestrator orchestrator{{"--redis", redis.url()}};
  Socket client = orchestrator.connect();
  redis.ask("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
  CHECK(orchestrator.logs("set 'maxmemory-policy noeviction'"));
  client.send("start saga=instant id=a");
  const std::optional<Message> early = client.try_to_receive(200ms);
  CHECK((!early || early->verdict() == "unavailable"));
  redis.ask("CONFIG", "SET", "maxmemory-policy", "noeviction");
  CHECK(orchestrator.ask("start saga=instant id=a")["state"] == "completed");
}

TEST_CASE("the orchestrator waits for a Redis that is not up yet, or is loading its files") {
  Redis redis{{"key-load-delay 100"}};
  redis.ask("EVAL", "for count = 1, 3000 do redis.call('INCR', 'ballast') end", 0);
  redis.kill();
  Orchestrator orchestrator{{"--redis", redis.url()}};
  CHECK(orchestrator.logs("Connection refused"));
  CHECK(orchestrator.health() == "unavailable");
  redis.start();
  REQUIRE_FALSE(orchestrator.process().wait(0ms));
  CHECK(orchestrator.ask("start saga=instant")["state"] == "completed");
}

TEST_CASE("a password or a user may be given, and no password is logged") {
  const Redis redis{{"requirepass first-secret", "user ann on >second@secret ~skald:* +@all"}};
  for (const char* credentials : {":first-secret", "ann:second%40secret"}) {
    Orchestrator orchestrator{{"--redis", redis.url(credentials), "--log-level", "debug"}};
    CHECK(orchestrator.ask("start saga=instant")["state"] == "completed");
    CHECK_THAT(orchestrator.log(), Contains(redis.url()) && !Contains("secret"));
  }
  for (const char* credentials : {"", ":wrong-secret", "ann:wrong-secret", "ann:se@cret-secret"}) {
    const Finished refusal = refusal_of({"--redis", redis.url(credentials)});
    CHECK(refusal.status != 0);
    CHECK_THAT(refusal.output, (Contains("NOAUTH") || Contains("WRONGPASS") || Contains("URL")) && !Contains("secret"));
  }
}

TEST_CASE("namespaces and databases of one Redis are apart") {
  const TemporaryFolder folder;
  const Redis redis{{"unixsocket " + (folder / "redis.sock").string()}};
  Orchestrator first{{"--redis", redis.url()}};
  Orchestrator renamed{{"--redis", "unix://" + (folder / "redis.sock").string(), "--namespace", "other"}};
  Orchestrator moved{{"--redis", redis.url() + "/3"}};
  Socket worker = first.connect();
  worker.greet();
  first.ask("start saga=order id=a");
  const Message command = worker.receive();
  for (Orchestrator* other : {&renamed, &moved}) {
    CHECK(other->ask("status id=a").verdict() == "not_found");
    other->ask("start saga=order id=a");
    CHECK(other->connect().answer(command, "status=ok").verdict() == "not_found");
  }
}

TEST_CASE("with replicated durability, what is acknowledged is on the replica") {
  Redis primary{{"appendonly no"}};
  const Redis replica{{"appendonly no", fmt::format("replicaof 127.0.0.1 {}", primary.port())}};
  REQUIRE(eventually([&] { return replica.ask("INFO").info("master_link_status") == "up"; }));
  CHECK_THAT(refusal_of({"--redis", replica.url(), "--durability", "relaxed"}).output, Contains("it is a replica"));
  {
    Orchestrator orchestrator{{"--redis", primary.url(), "--durability", "replicated"}};
    Socket client = orchestrator.connect();
    replica.signal(SIGSTOP);
    client.send("start saga=patient id=a");
    CHECK(orchestrator.logs("no replica has confirmed"));
    CHECK_FALSE(client.try_to_receive(0ms));
    replica.signal(SIGCONT);
    CHECK(client.receive()["state"] == "running");
    primary.kill();
  }
  replica.ask("REPLICAOF", "NO", "ONE");
  CHECK(Orchestrator{{"--redis", replica.url(), "--durability", "relaxed"}}.ask("status id=a")["state"] == "running");
}

TEST_CASE("a full Redis refuses new sagas, finishes those it has, and recovers") {
  const Redis redis;
  Orchestrator orchestrator{{"--redis", redis.url()}};
  Socket client = orchestrator.connect();
  const Message start = Message{"start saga=patient"}.with("input", text_of_size(128 * limits::kib));
  const std::uint64_t limit = redis.used_memory() + 2 * limits::mib;
  redis.ask("CONFIG", "SET", "maxmemory", limit);

  Words accepted;
  Message reply = client.ask(start);
  for (; reply.verdict() == "ok" && accepted.size() < 100; reply = client.ask(start)) accepted.push_back(reply["id"]);
  CHECK(reply.verdict() == "overloaded");
  CHECK_THAT(reply["error.message"], Contains("maxmemory"));
  REQUIRE_FALSE(accepted.empty());

  redis.ask("CONFIG", "SET", "maxmemory", limit / 2);
  orchestrator.kill_and_restart();
  client = orchestrator.connect();
  CHECK(client.ask("start saga=instant").verdict() == "overloaded");
  CHECK(client.ask(Message{start}.with("id", accepted.front()))["existing"] == "true");
  for (const std::string& id : accepted) {
    CHECK(client.ask(Message{"signal name=go"}.with("id", id).with("data", start.at("input")))["state"] == "completed");
  }
  redis.ask("CONFIG", "SET", "maxmemory", 20 * limit);
  CHECK(eventually([&] { return client.ask(start).verdict() == "ok"; }));
}

TEST_CASE("the private Redis fills before the machine does, and retention makes room again") {
  Orchestrator orchestrator{{"--max-memory", "6MB", "--retention", "1s"}};
  Socket client = orchestrator.connect();
  const Message start = Message{"start saga=instant"}.with("input", text_of_size(limits::mib));
  CHECK(eventually([&] { return client.ask(start).verdict() == "overloaded"; }));
  CHECK(eventually([&] { return client.ask(start).verdict() == "ok"; }));
}

TEST_CASE("a finished saga expires, also across a restart, and its id may then be used with new keys") {
  const Redis redis;
  Orchestrator orchestrator{{"--redis", redis.url(), "--retention", "500ms"}};
  Socket client = orchestrator.connect(), worker = orchestrator.connect();
  worker.greet();
  client.ask("start saga=patient id=unfinished");
  client.ask(Message{"start saga=instant id=bulky"}.with("input", text_of_size(limits::mib)));
  client.ask("start saga=order id=a input=1");
  const Message old = worker.receive();
  worker.answer(old, "status=failed");
  orchestrator.kill_and_restart();
  client = orchestrator.connect();
  worker = orchestrator.connect();

  CHECK(eventually([&] { return client.ask("status id=a").verdict() == "not_found"; }));
  CHECK(eventually(
      [&] { return redis.ask("EXISTS", "skald:{default:0}:archive", "skald:{default:0}:bulky").number() == 0; }));
  CHECK(client.ask("list")["sagas.0.id"] == "unfinished");
  CHECK(client.ask("list")["sagas.1"] == "-");

  worker.greet();
  CHECK(client.ask("start saga=order id=a input=2")["existing"] == "-");
  CHECK(worker.receive()["key"] != old["key"]);
  CHECK(worker.answer(old, "status=ok").verdict() == "not_found");
  CHECK(client.ask("status id=a")["steps.0.state"] == "running");
}

TEST_CASE("a finished saga is kept for the whole retention") {
  Orchestrator orchestrator{{"--retention", "700ms"}};
  Socket client = orchestrator.connect();
  const Time ended{Duration{client.ask("start saga=instant id=a").at("updated_at").integer().value()}};
  CHECK(eventually([&] { return client.ask("status id=a").verdict() == "not_found"; }));
  CHECK(wall_clock() >= ended + 700ms);
}

TEST_CASE("a long-lived saga beside much traffic does not keep Redis growing") {
  const Redis redis{{"appendonly no"}};
  Orchestrator orchestrator{{"--redis", redis.url(), "--durability", "relaxed", "--retention", "1ms"}};
  Socket client = orchestrator.connect();
  client.ask("start saga=patient id=old input=kept");
  const std::uint64_t before = redis.used_memory();
  const Message start = Message{"start saga=patient"}.with("input", text_of_size(128 * limits::kib));
  for (int count = 0; count < 320; ++count) {
    client.ask(Message{"signal name=go"}.with("id", client.ask(start).at("id")));
  }
  CHECK(eventually([&] { return redis.used_memory() < before + 4 * limits::mib; }));
  orchestrator.kill_and_restart();
  CHECK(orchestrator.ask("status id=old")["input"] == "kept");
}

TEST_CASE("pages of the archive hold each saga once, the last to finish first") {
  Orchestrator orchestrator;
  Socket client = orchestrator.connect();
  Words expected;
  for (int count = 0; count < 60; ++count) {
    const std::string id = fmt::format("saga-{}", count);
    client.ask(fmt::format("start saga={} id={}", count % 3 == 0 ? "instant" : "patient", id));
    client.ask((count % 3 == 1 ? "cancel id=" : "signal name=go id=") + id);
    expected.insert(expected.begin(), id);
  }
  Words listed;
  Message list = Message{"list"}.with("limit", GENERATE(1, 7, 1000));
  do {
    const Message page = client.ask(list);
    for (const Value summary : page.at("sagas").elements()) listed.push_back(shown(summary["id"]));
    list.with("cursor", page.at("cursor"));
  } while (!list.at("cursor").is_nil());
  CHECK(listed == expected);
  CHECK(client.ask("list saga=patient state=compensated").at("sagas").elements().size() == 20);
}

}  // namespace
}  // namespace skald::test
