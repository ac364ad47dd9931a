// Registering, upgrading and retiring subscribers.
#include <future>

#include <catch2/catch.hpp>

#include "events/consumer.hpp"
#include "events/cycles.hpp"
#include "events/keeper.hpp"
#include "events/trimming.hpp"
#include "tests/events/rig.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;

TEST_CASE("a cycle is refused and spelled out, but a compensation may return to an earlier subscriber") {
  OnOneRedis rig;
  rig.add_worker("stock:placed>reserved stock:declined>released payment:reserved>declined");
  const Finished refused = run(rig.worker("orders:released>placed"));
  CHECK(refused.status == 1);
  CHECK_THAT(refused.output, Contains("the subscriber 'orders' would close a cycle: released -[orders]-> placed "
                                      "-[stock]-> reserved -[payment]-> declined -[stock]-> released"));
  CHECK_THAT(run(rig.worker("echo:x>x")).output, Contains("x -[echo]-> x"));
  CHECK_THAT(run(rig.worker("orders:late>placed", {"limit=1s"})).output, Contains("-[timeout of orders]-> late"));
  CHECK(rig.ask(events::standings).size() == 2);
}

TEST_CASE("a cycle is found among a thousand types") {
  events::Declaration dense{"dense"};
  for (int type = 0; type < 1'000; ++type) {
    dense.subscriptions.push_back({std::to_string(type)});
    for (int step = 1; step <= 10; ++step) dense.subscriptions.back().emits.push_back(std::to_string(type + step));
  }
  CHECK(events::cycle_through(dense, {}).empty());
  CHECK(events::cycle_through({"back", {{"510", {"500"}}}}, {&dense, 1}) == "510 -[back]-> 500 -[dense]-> 510");
}

TEST_CASE("a watch cannot silence another subscriber's") {
  OnOneRedis rig;
  rig.add_worker("a:late>", {"limit=1m"});
  rig.add_worker("b:late>", {"limit=1m"});
  CHECK_THAT(run(rig.worker("c:late>", {"limit=1h"})).output, Contains("which 'a' watches in another way"));
}

TEST_CASE("a wrong declaration is refused with its cause") {
  OnOneRedis rig;
  CHECK_THAT(run(rig.worker("a:x> a:x>y")).output, Contains("subscribes to 'x' twice"));
  CHECK_THAT(run(rig.worker("a:x>y*")).output, Contains("the event type 'y*' is not"));
  CHECK_THAT(run(rig.worker(":x>")).output, Contains("the subscriber '' is not"));
  CHECK_THAT(run(rig.worker("a:x>", {"timeout=0s"})).output, Contains("the timeout for 'x' must be"));
}

TEST_CASE("of two halves of a cycle that register at once, exactly one is refused") {
  const RedisServer redis;
  for (int round = 0; round < 20; ++round) {
    const events::Bus bus{redis::Address::parse(redis.url()).value(), {}, std::to_string(round)};
    const auto enrol = [&](const std::string& from, const std::string& to) {
      return events::Visitor{bus}.write(
          [&](const auto& session) { return events::enrol(session, {from, {{from, {to}}}}); });
    };
    auto one = std::async(std::launch::async, enrol, "x", "y");
    CHECK(enrol("y", "x").has_value() != one.get().has_value());
  }
}

TEST_CASE("an old version counts in the cycle check while it runs") {
  OnOneRedis rig;
  Process& old = rig.add_worker("a:x>y");
  CHECK_THAT(run(rig.worker("a:y>x")).output, Contains("would close a cycle"));
  stop(old);
  rig.add_worker("a:y>x");
  CHECK_THAT(run(rig.worker("a:x>y")).output, Contains("would close a cycle"));
}

TEST_CASE("a version that adds a type takes over, so that no worker passes over its events") {
  OnOneRedis rig;
  rig.add_worker("a:placed>");
  REQUIRE(rig.shared_by("a", 1));
  Process& upgraded = rig.add_worker("a:placed> a:changed>");
  rig.publish_round("changed", 50, 0);  // While the old one still has the partitions.
  rig.add_worker("a:placed>");
  rig.publish_round("changed", 50, 1);
  REQUIRE(rig.settles());
  CHECK(rig.attempts().size() == 100);

  stop(upgraded);
  rig.publish_round("placed", 100, 0);
  REQUIRE(rig.settles());
  CHECK(rig.attempts().size() == 200);
  CHECK(rig.ask(events::Registry::read).versions.size() == 1);
}

TEST_CASE("a new subscriber begins with the next event, or with the oldest") {
  OnOneRedis rig;
  rig.publish("placed", "before");
  rig.add_worker("a:placed>");
  std::atomic<int> handled = 0;
  const std::jthread replica{[&](const std::stop_token& stopping) {
    const auto handle = [&](const events::Delivery& /*delivery*/) {
      ++handled;
      return ok();
    };
    events::consume(rig.bus, {"replica", {{"placed"}}, {}, true}, handle, stopping);
  }};
  rig.publish("placed", "after");
  REQUIRE(eventually([&] { return handled == 2; }));
  REQUIRE(rig.settles());
  CHECK(rig.attempts("a").size() == 1);
  CHECK(rig.trace("before").events.at(0).handlings.size() == 1);
}

TEST_CASE("trimming waits for a subscriber that is down, until it returns or is retired") {
  OnOneRedis rig;
  stop(rig.add_worker("away:placed>"));
  stop(rig.add_worker("gone:paid>"));
  rig.add_worker("a:placed>done", {"--retention=1ms"});
  rig.publish_round("placed", 100, 0);
  REQUIRE(rig.reaches("done", 100));
  const auto retire = [&](std::string_view name) {
    return rig.ask([&](const auto& session) { return events::retire(session, name); });
  };
  CHECK(retire("a").error().code == Code::conflict);
  CHECK(retire("nobody").error().code == Code::not_found);
  REQUIRE(retire("gone"));
  rig.ask([](const auto& session) {
    REQUIRE(eventually([&] { return events::kept_up_to(session, 0) != events::EntryId{}; }));
    events::trim(session, {});
    return true;
  });
  CHECK(rig.stored("placed").size() == 100);

  rig.add_worker("away:placed>", {"--retention=1ms"});
  REQUIRE(eventually([&] { return rig.stored("placed").empty() && rig.stored("done").empty(); }));
  CHECK(rig.attempts("away").size() == 100);
}
