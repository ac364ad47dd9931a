// Workers and Redis that come, go, die and freeze under load.
#include <csignal>

#include <catch2/catch.hpp>

#include "events/consumer.hpp"
#include "events/publisher.hpp"
#include "tests/events/traffic.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

TEST_CASE("workers that join and leave share the flows, and repeat nothing") {
  OnOneRedis rig;
  Traffic traffic{rig};
  Process& first = rig.add_worker(two_hops);
  traffic.until_served();
  rig.add_worker(two_hops);
  rig.add_worker(two_hops);
  traffic.until([&] {
    std::set<pid_t> workers;
    for (const Attempt& line : rig.attempts("a")) workers.insert(line.worker);
    return workers.size() == 3;
  });
  first.signal(SIGTERM);
  traffic.until([&] { return first.wait({}).has_value(); });
  CHECK(rig.shared_by("a", 2));
  traffic.audit();

  std::map<std::string, std::pair<int, int>> last;
  int out_of_turn = 0;
  for (const Attempt& line : rig.attempts()) {
    out_of_turn +=
        std::exchange(last[line.subscriber + line.flow], {line.n, line.attempt}) >= std::pair{line.n, line.attempt};
  }
  CHECK(out_of_turn == 0);
}

TEST_CASE("killed and frozen workers, and a killed Redis, lose nothing and publish nothing twice") {
  OnOneRedis rig;
  Traffic traffic{rig};
  Process& killed = rig.add_worker(two_hops);
  Process& frozen = rig.add_worker(two_hops);
  rig.add_worker(two_hops);
  REQUIRE((rig.shared_by("a", 3) && rig.shared_by("b", 3)));
  traffic.until_served();

  killed.signal(SIGKILL);
  frozen.signal(SIGSTOP);
  traffic.until_served();
  frozen.signal(SIGCONT);
  traffic.until([&] { return rig.log().contains("ran out; joining again"); });
  for (int crash = 0; crash < 2; ++crash) {
    rig.redis->kill();
    rig.redis->start();
    traffic.until_served();
  }
  CHECK(rig.shared_by("a", 2));
  traffic.audit();
}

TEST_CASE("a verdict that comes after its lease has passed to another worker is not committed") {
  OnOneRedis rig;
  const Wakeup wakeup;
  events::Consumer frozen{rig.bus, {"a", {{"placed", {"done"}}}}, wakeup};
  const auto now = std::chrono::steady_clock::now;
  const auto run_until = [&](const std::function<bool()>& condition) {
    REQUIRE(eventually([&] {
      frozen.receive(now());
      frozen.flush(now());
      return condition();
    }));
  };
  run_until([&] { return frozen.registered(); });
  rig.publish("placed", "one");
  const events::Delivery* delivery = nullptr;
  run_until([&] { return (delivery = frozen.next(0, now())) != nullptr; });

  rig.add_worker("a:placed>done");
  REQUIRE(rig.reaches("done", 1));
  CHECK(frozen.begin_by(*delivery) < now());
  const std::string output = encode(std::vector{fields("type", "done")});
  frozen.finish(*delivery, {Status::ok, output}, now());
  // By a clock that has stood still no heartbeat is due, so the commit goes first.
  frozen.receive({});
  frozen.flush({});
  run_until([&] { return rig.redis->ask("HLEN", events::Keys{"default"}.members("a")).number() == 2; });
  CHECK(rig.stored("done").size() == 1);
}

TEST_CASE("a full Redis refuses new events, finishes the others, and then makes room") {
  OnOneRedis rig;
  stop(rig.add_worker(two_hops));
  rig.redis->ask("CONFIG", "SET", "maxmemory", rig.redis->used_memory() + 4 * limits::mib);

  const std::string data = encode(fields("pad", std::string(20'000, 'x')));
  std::size_t accepted = 0;
  const auto publish = [&] {
    const std::string flow = std::to_string(accepted);
    const events::Event event{.type = "placed", .flow = flow, .id = "1", .data = Value::trusted(data)};
    return rig.visitor.write([&](const auto& session) { return events::publish(session, {&event, 1}); });
  };
  Result<> answer;
  while ((answer = publish())) ++accepted;
  CHECK(answer.error().code == Code::overloaded);
  CHECK(accepted > 50);

  rig.add_worker(two_hops);
  REQUIRE(rig.settles());
  CHECK(rig.attempts("b").size() == accepted);
  CHECK(eventually([&] { return publish().has_value(); }));
}

TEST_CASE("a worker refuses a Redis that could lose events, a later format, and having no Redis") {
  OnOneRedis rig;
  rig.redis->ask("CONFIG", "SET", "appendfsync", "everysec");
  const Finished unsafe = run(rig.worker("a:placed>"));
  CHECK(unsafe.status == 1);
  CHECK_THAT(unsafe.output, Contains("appendfsync always"));

  rig.redis->ask("CONFIG", "SET", "appendfsync", "always");
  Process& running = rig.add_worker("a:placed>");
  rig.redis->ask("CONFIG", "SET", "appendfsync", "no");
  CHECK(eventually([&] { return rig.log().contains("'appendfsync no'"); }));
  running.signal(SIGKILL);

  rig.redis->ask("CONFIG", "SET", "appendfsync", "always");
  rig.redis->ask("HSET", events::Keys{"default"}.meta, "format", 2);
  CHECK_THAT(run(rig.worker("a:placed>")).output, Contains("stored in format 2"));

  Words without = rig.worker("a:placed>", {"--connect=ipc://" + (rig.folder / "none").string()});
  without.erase(without.begin() + 1);
  CHECK_THAT(run(without).output, Contains("the subscriber 'a' needs --redis"));
}
