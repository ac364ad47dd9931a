// A backup is consistent, whatever happens to the namespace while it is read.
#include <atomic>
#include <csignal>
#include <future>
#include <set>

#include <catch2/catch.hpp>

#include "orchestrator/scheduler/partitioning.hpp"
#include "orchestrator/store/layout.hpp"
#include "tests/integration/servers.hpp"
#include "tests/integration/stored.hpp"
#include "tests/support/redis_topology.hpp"

namespace skald::test {
namespace {

using StatesById = std::map<std::string, std::string>;

StatesById all_states(Socket& client) {
  StatesById states;
  for (Message query{"list limit=1000"};;) {
    const Message page = client.ask(query);
    REQUIRE(page.verdict() == "ok");
    for (const Value summary : page.at("sagas").elements()) {
      if (!states.emplace(shown(summary["id"]), shown(summary["state"])).second) FAIL("a saga is listed twice");
    }
    if (page.at("cursor").is_nil()) return states;
    query.with("cursor", page.at("cursor"));
  }
}

void ask_all(Socket& client, const std::vector<Message>& requests) {
  client.send(batch_of(requests));
  for (std::size_t count = 0; count < requests.size(); ++count) {
    if (const Message reply = client.receive(); reply.verdict() != "ok") throw std::runtime_error{shown(reply.value())};
  }
}

// Runs `action` after the last cut of two partitions, and before either's archive is read.
std::string back_up_across(const std::string& url, const std::function<void()>& action) {
  constexpr int cuts = 4;
  int seen = 0;
  std::string file = back_up(url, [&](std::string_view block) {
    if (block.contains("log_end") && ++seen == cuts) action();
  });
  REQUIRE(seen == cuts);
  return file;
}

TEST_CASE("a backup holds a partition as of one commit, although the log is trimmed under it") {
  const Redis redis, other;
  Orchestrator orchestrator{{"--redis", redis.url()}};
  Socket client = orchestrator.connect();
  const std::string ballast(64 * limits::kib, 'x');
  int started = 0, signalled = 0;
  const auto move_on = [&](int starts, int signals) {
    for (; signals > 0; --signals) client.ask(fmt::format("signal name=go id=s{}", signalled++));
    for (; starts > 0; --starts)
      client.ask(Message{fmt::format("start saga=patient id=s{}", started++)}.with("input", ballast));
  };
  move_on(40, 0);

  std::set<StatesById> seen{all_states(client)};
  int blocks = 0;
  const std::string file = back_up(redis.url(), [&](std::string_view /*block*/) {
    ++blocks;
    blocks == 4 ? move_on(20, 40) : move_on(blocks % 4 == 0 ? 1 : 0, blocks % 8 == 0 ? 1 : 0);
    seen.insert(all_states(client));
  });
  restore(file, other.url());
  Orchestrator restored{{"--redis", other.url()}};
  Socket copy = restored.connect();
  const StatesById states = all_states(copy);
  CHECK(seen.contains(states));
  CHECK(states.at("s1") == "completed");
  CHECK(copy.ask("status id=s1")["input"] == ballast);
}

TEST_CASE("a saga that is reopened and archived again while the archive is read is kept, and expires") {
  const Redis redis, other;
  Orchestrator orchestrator{{"--redis", redis.url(), "--partitions", "2"}};
  Socket client = orchestrator.connect(), worker = orchestrator.connect();
  worker.greet();
  const auto roll_back = [&](const std::string& id) {
    client.ask("start saga=order id=" + id);
    Message action = worker.receive();
    worker.answer(action, "status=pending");
    client.ask("cancel id=" + id);
    worker.answer(worker.receive(), "status=ok");
    return action;
  };
  const auto reopen = [&](const Message& action) {
    client.ask(Message{"outcome status=ok ref=1"}.with("token", action.at("token")));
    worker.answer(worker.receive(), "status=ok");
  };
  reopen(roll_back("before"));
  const Message late = roll_back("during");
  restore(back_up_across(redis.url(),
                         [&] {
                           reopen(late);
                           client.ask("start saga=instant id=after");
                         }),
          other.url());

  std::optional<Orchestrator> restored{Words{"--redis", other.url()}};
  Socket copy = restored->connect();
  CHECK(all_states(copy) == StatesById{{"before", "compensated"}, {"during", "compensated"}});
  restored.emplace(Words{"--redis", other.url(), "--retention", "1ms"});
  CHECK(
      eventually([&] { return other.ask("KEYS", "*:archive").size() + other.ask("KEYS", "*:reopened").size() == 0; }));
}

TEST_CASE("an id that expires and is used again while its shelf is read is not in the backup") {
  const Redis redis, other;
  Orchestrator first{{"--redis", redis.url()}};
  Socket client = first.connect();
  // They share an entry of the shelf, and each fills a block.
  const Message start = Message{"start saga=instant"}.with("input", std::string(300 * limits::kib, 'x'));
  ask_all(client, {Message{start}.with("id=kept"), Message{start}.with("id=again")});
  std::optional<Orchestrator> second;
  const std::string file = back_up(redis.url(), [&](std::string_view block) {
    if (second || !block.contains("bulky")) return;
    first.process().signal(SIGTERM);
    Socket later = second.emplace(Words{"--redis", redis.url(), "--retention", "1s"}).connect();
    REQUIRE(eventually([&] { return later.ask("start saga=instant id=again input=new").verdict() == "ok"; }));
  });
  restore(file, other.url());
  const store::Keys keys{"default"};
  CHECK(other.ask("HKEYS", keys.archive).size() == 1);
  const redis::Reply shelf = other.ask("XRANGE", keys.shelf({"instant", saga::State::completed}), "-", "+");
  const store::ShelfEntry entry{store::StreamEntry{shelf[0]}};
  REQUIRE(entry.rows.size() == 1);
  CHECK(entry.rows.front().id == "kept");
}

TEST_CASE("a lock that passes from partition to partition during a backup has one holder afterwards") {
  const Redis redis, other;
  Orchestrator orchestrator{{"--redis", redis.url(), "--partitions", "4"}};
  Socket client = orchestrator.connect();
  client.ask(Message{"define"}.with("source", "{saga: locked, lock: one, steps: [{name: a, signal: go}]}"));
  // Each holder is in the partition that is cut next. A block is written only after the following cut.
  Words line;
  const auto lengthen = [&] {
    std::string id = fmt::format("s{}", line.size());
    while (scheduler::Partitioning{4}.of(std::string_view{id}) != (line.size() + 1) % 4) id += '-';
    REQUIRE(client.ask("start saga=locked id=" + line.emplace_back(id)).verdict() == "ok");
  };
  while (line.size() < 12) lengthen();
  const auto holder = [&](Socket& socket, const std::string& id) {
    return socket.ask("status id=" + id)["lock.holder"];
  };
  std::size_t served = 0;
  const std::string file = back_up(redis.url(), [&](std::string_view block) {
    if (!block.contains("log_end")) return;
    client.ask("signal name=go id=" + line[served++]);
    REQUIRE(eventually([&] { return client.ask("status id=" + line[served])["steps.0.state"] != "waiting"; }));
    lengthen();
  });
  CHECK(restore(file, other.url()) > 0);

  Orchestrator restored{{"--redis", other.url()}};
  Socket copy = restored.connect();
  const StatesById states = all_states(copy);
  std::erase_if(line, [&](const std::string& id) { return !states.contains(id) || states.at(id) != "running"; });
  REQUIRE(line.size() > 4);
  for (bool first = true; !line.empty(); first = false) {
    const auto has_begun = [&](const std::string& id) {
      return copy.ask("status id=" + id)["steps.0.state"] != "waiting";
    };
    REQUIRE(eventually([&] { return std::ranges::any_of(line, has_begun); }));
    REQUIRE(std::ranges::count_if(line, has_begun) == 1);
    const auto next = std::ranges::find_if(line, has_begun);
    CHECK((first || next == line.begin()));
    CHECK(holder(copy, line.back()) == *next);
    copy.ask("signal name=go id=" + *next);
    line.erase(next);
  }
  CHECK(eventually([&] { return other.ask("KEYS", "*:locks").size() == 0; }));
}

constexpr std::string_view busy_saga = R"(
saga: busy
lock: lock-${input.lock}
steps:
  - {name: first, action: noop.ok, compensation: noop.ok}
  - {name: refused, action: noop.fail, compensation: noop.ok, when: "${input.fails}"}
  - {name: last, action: noop.ok, pivot: true}
)";
constexpr int busy_round = 48, busy_locks = 6;

// Half of them share a few locks, and a fifth roll back.
void start_busy_round(Socket& client, int round) {
  std::vector<Message> starts;
  for (int number = round * busy_round; starts.size() < busy_round; ++number) {
    const int lock = number % 2 == 0 ? number / 2 % busy_locks : busy_locks + number;
    starts.emplace_back(fmt::format(R"(start saga=busy wait=true id=b{} input={{"lock": {}, "fails": {}}})", number,
                                    lock, number % 5 == 0));
  }
  ask_all(client, starts);
}

Words noop_worker_of(const Orchestrator& orchestrator) {
  return {program("skald-worker"), "--connect", orchestrator.endpoint(), "--plugin", plugin("noop"), "--log-level=off"};
}

// Returns how many sagas had ended before the backup began.
int back_up_under_load(const std::string& url, const std::string& file, const std::function<void()>& meanwhile) {
  Orchestrator orchestrator{{"--redis", url, "--partitions", "8"}};
  orchestrator.ask(Message{"define"}.with("source", busy_saga));
  const Process worker{noop_worker_of(orchestrator)};
  std::atomic<int> rounds = 0;
  std::promise<void> failure;
  std::jthread load{[&, client = orchestrator.connect()](const std::stop_token& stop) mutable {
    try {
      for (; !stop.stop_requested(); ++rounds) start_busy_round(client, rounds);
      failure.set_value();
    } catch (const std::exception&) {
      failure.set_exception(std::current_exception());
    }
  }};
  REQUIRE(eventually([&] { return rounds >= 3; }));
  const int ended = rounds * busy_round;
  write_file(file, back_up(url, [&](std::string_view /*block*/) { meanwhile(); }));
  load.request_stop();
  failure.get_future().get();
  return ended;
}

void finish_busy_sagas(const std::string& url, int ended) {
  Orchestrator restored{{"--redis", url}};
  Socket client = restored.connect();
  const StatesById states = all_states(client);
  std::set<std::string> held;
  for (const auto& [id, state] : states) {
    if (state.ends_with("ed")) continue;
    const Message status = client.ask("status id=" + id);
    if (status["steps.0.state"] != "waiting") CHECK(held.insert(status["lock.name"]).second);
  }
  for (int number = 0; number < ended; ++number) {
    if (!states.at(fmt::format("b{}", number)).ends_with("ed")) FAIL("an ended saga has gone back");
  }
  const Process worker{noop_worker_of(restored)};
  for (const auto& [id, state] : states) {
    const std::string end = state.ends_with("ed") ? state : client.ask("status wait=true id=" + id)["state"];
    if (end != (std::stoi(id.substr(1)) % 5 == 0 ? "compensated" : "completed")) FAIL(id << " is " << end);
  }
  CHECK(eventually([&] { return client.ask("stats")["locks_held"] == "0"; }));
}

TEST_CASE("sagas in flight are backed up from a Cluster that is resharded, and finish behind Sentinel") {
  RedisCluster cluster;
  const RedisSentinels sentinels{{.replicas = 1}};
  const TemporaryFolder folder;
  const std::string last = store::Keys{"default", 7}.meta;
  int blocks = 0;
  const int ended = back_up_under_load(cluster.url(), folder / "backup", [&] {
    if (++blocks != 12) return;
    cluster.move_slot(last, cluster.nodes[&cluster.primary_of(last) == &cluster.nodes[0] ? 1 : 0]);
  });
  REQUIRE(run({program("skald"), "restore", folder / "backup", "--redis", sentinels.url()}).status == 0);
  finish_busy_sagas(sentinels.url(), ended);

  const auto skald = [&](const Words& words) { return run(joined({program("skald")}, words)).status; };
  REQUIRE(skald({"backup", folder / "again", "--redis", sentinels.url()}) == 0);
  REQUIRE(skald({"restore", folder / "again", "--redis", cluster.url(), "--namespace", "back"}) == 0);
  CHECK(Orchestrator{{"--redis", cluster.url(), "--namespace", "back"}}.ask("status id=b1")["state"] == "completed");

  restore(contents_of(stored_file("backup-1.skald")), cluster.url(), "shop");
  const std::string events = "skald:{shop:events}:";
  cluster.primary_of(events).ask("HSET", events + "sagas", "saga.a", "its link");
  cluster.primary_of(events).ask("SET", events + "receipt:of-a", "done");
  REQUIRE(skald({"backup", folder / "shop", "--redis", cluster.url(), "--namespace", "shop"}) == 0);
  CHECK_THAT(contents_of(folder / "shop"),
             Catch::Contains("waiting:stock") && Catch::Contains("in-the-inbox") && Catch::Contains("receipt:of-a"));
}

TEST_CASE("a backup fails if Redis restarts meanwhile, but not if it closes the connection") {
  Redis redis;
  Orchestrator orchestrator{{"--redis", redis.url(), "--partitions", "2"}};
  orchestrator.ask("start saga=instant");
  CHECK_NOTHROW(back_up_across(redis.url(), [&] { redis.ask("CLIENT", "KILL", "TYPE", "normal"); }));
  const auto restart = [&] {
    redis.kill();
    redis.start();
  };
  CHECK_THROWS_WITH(back_up_across(redis.url(), restart), Catch::Contains("restarted"));
}

TEST_CASE("a backup fails if the namespace is deleted meanwhile") {
  const Redis redis;
  load(redis, stored_file("format-2.jsonl"));
  const auto wipe_in_the_archive = [&](std::string_view block) {
    if (block.contains("archive")) redis.ask("FLUSHALL");
  };
  CHECK_THROWS_WITH(back_up(redis.url(), wipe_in_the_archive), Catch::Contains("deleted"));
}

}  // namespace
}  // namespace skald::test
