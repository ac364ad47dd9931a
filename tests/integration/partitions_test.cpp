// What is shared by a whole namespace stays right when it has several partitions.
#include <csignal>
#include <set>

#include <catch2/catch.hpp>

#include "tests/integration/fleet.hpp"

namespace skald::test {
namespace {

using namespace std::chrono_literals;

Words ids_listed(Socket& client, Message query) {
  Words ids;
  while (true) {
    const Message page = client.ask(query);
    REQUIRE(page.verdict() == "ok");
    for (const Value summary : page.at("sagas").elements()) ids.push_back(shown(summary["id"]));
    if (page.at("cursor").is_nil()) return ids;
    query.with("cursor", page.at("cursor"));
  }
}

void start_orders(Fleet& fleet, int count) {
  Socket client = fleet[0].connect();
  client.send(batch_of(std::vector<Message>(count, "start saga=order")));
  for (; count > 0; --count) REQUIRE(client.receive().verdict() == "ok");
}

TEST_CASE("a lock is taken in the order of the starts, across partitions and through failovers") {
  Fleet fleet{3, 8};
  fleet[0].ask(Message{"define"}.with("source", "{saga: locked, lock: one, steps: [{name: a, signal: go}]}"));
  constexpr int sagas = 12;
  const auto id = [](int number) { return fmt::format("id=s{}", number); };
  for (int number = 0; number < sagas; ++number) {
    REQUIRE(fleet[number % 3].ask("start saga=locked " + id(number)).verdict() == "ok");
  }
  CHECK(fleet[1].ask("cancel id=s5")["state"] == "compensated");
  const auto line = [&] { return fleet[2].ask("stats")["locks"]; };
  CHECK(eventually([&] { return line() == R"([{"name":"one","holder":"s0","waiting":10}])"; }));

  for (int number = 0; number < sagas - 1; ++number) {
    if (number == 5) continue;
    if (number % 3 == 1) {
      fleet[number / 3 % 3].kill_and_restart();
      fleet.settle();
    }
    Socket client = fleet[0].connect();
    CHECK(
        eventually([&] { return client.ask("status " + id(sagas - 1))["lock.holder"] == fmt::format("s{}", number); }));
    CHECK(client.ask("status " + id(sagas - 1))["steps.0.state"] == "waiting");
    client.ask("signal name=go " + id(number));
    CHECK(client.ask("status wait=true " + id(number))["state"] == "completed");
  }
  fleet[0].ask("signal name=go " + id(sagas - 1));
  CHECK(eventually([&] { return line() == "[]" && fleet.redis.ask("KEYS", "*:locks").size() == 0; }));
}

TEST_CASE("list, stats, troubles and subscriptions cover every partition") {
  Fleet fleet{2, 4};
  Socket client = fleet[1].connect(), subscriber = fleet[1].connect();
  CHECK(subscriber.ask("subscribe ref=all")["existing"] == "-");
  Words unfinished, finished;
  for (int count = 0; count < 30; ++count) {
    const bool ends = count % 3 == 0;
    const Message summary = client.ask(fmt::format("start saga={} id=s{}", ends ? "instant" : "order", count));
    Words& part = ends ? finished : unfinished;
    part.insert(part.begin(), summary["id"]);
    REQUIRE(eventually([&] { return wall_clock().time_since_epoch().count() > summary.at("updated_at").integer(); }));
  }
  for (const int limit : {1, 7, 100})
    CHECK(ids_listed(client, fmt::format("list limit={}", limit)) == joined(unfinished, finished));
  CHECK(ids_listed(client, "list limit=4 state=completed") == finished);
  CHECK(ids_listed(client, "list limit=1 search=s27") == Words{"s27"});
  for (const char* cursor : {"x", "_", "x_x_x_x"})
    CHECK(client.ask(Message{"list"}.with("cursor", cursor)).verdict() == "bad_request");

  const Message stats = client.ask("stats"), troubles = client.ask("troubles");
  CHECK(Words{stats["sagas.0.completed"], stats["sagas.1.running"], stats["handlers.0.queued"], stats["oldest.id"],
              stats["partitions.3.partition"]} == Words{"10", "20", "20", "s1", "3"});
  CHECK(Words{troubles["groups.0.count"], troubles["groups.0.id"], troubles["groups.1"]} == Words{"20", "s1", "-"});
  const auto running_in = [&](std::size_t index) {
    return fleet[index].ask("stats local=true").at("sagas.1.running").natural();
  };
  CHECK(running_in(0).value() + running_in(1).value() == 20);

  std::set<std::string> changed;
  for (int count = 0; count < 40; ++count) changed.insert(subscriber.receive()["id"]);
  CHECK(changed.size() == 30);
  CHECK(subscriber.ask("subscribe ref=all")["existing"] == "true");
  fleet.stop(0, SIGTERM);
  fleet.settle();
  CHECK(subscriber.ask("subscribe ref=all")["existing"] == "-");
}

TEST_CASE("a handler's concurrency limit holds over all orchestrators, and starves none") {
  const std::size_t limit = GENERATE(1, 3);
  Fleet fleet{2, 4, {"--concurrency", fmt::format("stock.reserve={}", limit)}};
  constexpr int sagas = 40;
  start_orders(fleet, sagas);
  Crew crew{fleet, R"(hello handlers=["stock.reserve"] capacity=100)"};
  std::deque<Crew::Job> held;
  std::set<std::size_t> senders;
  for (int count = 0; count < sagas; ++count) {
    held.push_back(crew.take());
    if (count < sagas / 2) senders.insert(held.back().from);
    if (held.size() < limit) continue;
    REQUIRE_FALSE(crew.try_to_take(15ms));
    crew.answer(held.front(), "status=ok");
    held.pop_front();
  }
  CHECK(senders.size() == 2);
}

TEST_CASE("a reply that fills the link between two orchestrators loses no other request") {
  Fleet fleet{2, 1, {"--durability", "relaxed"}};
  const std::size_t owning = fleet[0].ask("stats local=true")["partitions.0"] == "-" ? 1 : 0;
  constexpr int signals = 12;
  std::string source = "saga: long\nsteps:\n";
  for (int step = 0; step <= signals; ++step) source += fmt::format("- {{name: s{0}, signal: s{0}}}\n", step);
  Socket client = fleet[owning].connect();
  client.ask(Message{"define"}.with("source", source));
  client.ask("start saga=long id=long");
  for (int step = 0; step < signals; ++step) {
    client.ask(Message{fmt::format("signal id=long name=s{}", step)}.with("data", std::string(4'000'000, 'x')));
  }
  const Message large = "status id=long history=true";
  CHECK(eventually([&] { return fleet[1 - owning].ask(large).verdict() == "ok"; }));

  // The test plays the other orchestrator, so as to keep the link full. Only on a full one does nonsense go unanswered.
  CHECK(eventually([&] {
    Socket link = fleet[owning].connect();
    for (int count = 0; count < 16; ++count) link.send("ping");  // More replies than it queues.
    link.send(large);
    client.ask(large);
    link.send(batch_of({"nonsense ref=nonsense", "relay ref=relay"}));
    client.ask("ping");
    Message reply = link.receive();
    while (reply.at("ref").is_nil()) reply = link.receive();
    return reply["ref"] == "relay";
  }));
}

TEST_CASE("a handler's rate limit holds over all orchestrators") {
  Fleet fleet{2, 4, {"--rate", "stock.reserve=50/s"}};
  constexpr int sagas = 31;
  start_orders(fleet, sagas);
  const Time began = wall_clock();
  Crew crew{fleet};
  for (int count = 0; count < sagas; ++count) crew.take();
  CHECK(wall_clock() - began >= 590ms);
}

TEST_CASE("errors at any orchestrator open a breaker for all, and one trial closes it") {
  Fleet fleet{2, 4, {"--breaker", "stock.reserve=20/1500ms"}};
  constexpr int sagas = 20;
  start_orders(fleet, sagas);
  const Message drain = R"(hello handlers=["stock.reserve"] capacity=0)",
                greeting = R"(hello handlers=["stock.reserve"] capacity=100)";
  Crew crew{fleet, greeting};
  std::vector<Crew::Job> jobs;
  while (jobs.size() < sagas) jobs.push_back(crew.take());
  for (Socket& socket : crew.sockets) socket.ask(drain);
  for (const Crew::Job& job : jobs) crew.answer(job, "status=error");
  for (std::size_t index = 0; index < fleet.size(); ++index) {
    CHECK(eventually([&] { return fleet[index].ask("stats local=true")["handlers.0.breaker"] != "closed"; }));
  }
  for (Socket& socket : crew.sockets) socket.ask(greeting);

  const Crew::Job trial = crew.take();
  CHECK_FALSE(crew.try_to_take(300ms));
  crew.answer(trial, "status=ok");
  for (int count = 1; count < sagas; ++count) crew.take();
}

}  // namespace
}  // namespace skald::test
