// What a subscriber is given, and what becomes of its answers.
#include <csignal>

#include <catch2/catch.hpp>
#include <skald/sqlite.hpp>

#include "events/holding.hpp"
#include "tests/events/rig.hpp"

using namespace skald;
using namespace skald::test;
using Catch::Contains;
using Progress = events::Handling::State;

TEST_CASE("the manual's subscriber handles the manual's XADD, with no orchestrator") {
  OnOneRedis rig;
  Process& worker = rig.start(
      {program("skald-worker"), "--redis", rig.url, "--plugin", build_folder() / "tests/plugins/events_page.so"});
  rig.redis->ask("XADD", "skald:{default:events}:inbox", "*", "type", "order.placed", "flow", "order-17", "id",
                 "placed", "data", R"({"count": 2, "price": 2.0})", "meta", R"({"tenant": "a"})");
  REQUIRE(rig.reaches("stock.reserved", 1));

  const Stored reserved = rig.stored("stock.reserved").front();
  CHECK(std::tie(reserved.flow, reserved.cause, reserved.source) == std::tuple{"order-17", "placed", "stock"});
  CHECK(reserved.hops == 1);
  CHECK(reserved.data == R"({"count":2,"price":2.0})");
  // Part of the format, since barriers have stored such keys.
  CHECK(reserved.id == "2a287a543c3fda27afa58df116acb11d.0");
  CHECK(events::delivery_key("stock", {"order.placed", "order-17", "placed"}) ==
        "event~default~2a287a543c3fda27afa58df116acb11d");
  CHECK(events::hash_of("order-17") == 0x6cc363a00e49b1dU);

  const events::Trace trace = rig.trace("order-17");
  CHECK(trace.state == events::Trace::State::ended);
  REQUIRE(trace.events.size() == 2);
  CHECK(trace.events[0].handlings.at(0).state == Progress::handled);
  CHECK(trace.events[1].final);
  CHECK(trace.events[1].event->meta["tenant"].text() == "a");

  worker.signal(SIGTERM);
  CHECK(worker.wait(patience) == 0);
  CHECK_THAT(rig.log(), !Contains("orchestrator") && !Contains("warning"));
}

TEST_CASE("a flow's events wait for its retries, and other flows do not") {
  OnOneRedis rig;
  rig.add_worker("a:placed>done a:changed>done", {"backoff=150ms"});
  rig.publish("placed", "slow", R"({"n": 1, "errors": 2})");
  rig.publish("changed", "slow", R"({"n": 2})");
  const std::string gate = rig.folder / "gate";
  rig.publish("placed", "blocked", fmt::format(R"({{"until": "{}"}})", gate));
  rig.publish_round("placed", 200, 0);
  REQUIRE(rig.reaches("done", 202));

  std::vector<std::pair<int, int>> seen;
  for (const Attempt& line : rig.attempts("a", "slow")) seen.emplace_back(line.n, line.attempt);
  CHECK(seen == std::vector<std::pair<int, int>>{{1, 1}, {1, 2}, {1, 3}, {2, 1}});
  CHECK(rig.trace("slow").events.at(0).handlings.at(0).notes.size() == 2);
  CHECK(rig.trace("blocked").events.at(0).handlings.at(0).state == Progress::waiting);
  write_file(gate, "");
  REQUIRE(rig.settles());
  CHECK(rig.stored("done").size() == 203);
}

TEST_CASE("a poisoned event is a dead letter, which can be replayed to its subscriber alone") {
  OnOneRedis rig;
  rig.add_worker("a:placed>done");
  rig.add_worker("b:placed>");
  const std::string cure = rig.folder / "cure";
  rig.publish("placed", "one", fmt::format(R"({{"unless": "{}"}})", cure));
  rig.publish("placed", "one", R"({"n": 2})");
  REQUIRE(rig.settles());
  CHECK(rig.stored("done").size() == 1);

  auto letters = rig.dead();
  std::ranges::sort(letters, {}, &events::DeadLetter::subscriber);
  REQUIRE(letters.size() == 2);
  CHECK(std::tie(letters[0].error, letters[0].attempts) == std::tuple{"poisoned", 1U});
  write_file(cure, "");
  const auto replay = [&](const auto& session) { return events::replay(session, letters[0].id); };
  REQUIRE(rig.ask(replay));
  CHECK(rig.ask(replay).error().code == Code::not_found);
  REQUIRE(rig.ask([&](const auto& session) { return events::discard(session, letters[1].id); }));
  REQUIRE(rig.settles());

  CHECK(rig.stored("done").size() == 2);
  CHECK(rig.attempts("b").size() == 2);
  CHECK(rig.dead().empty());
  const auto handlings = rig.trace("one").events.at(0).handlings;
  CHECK(std::pair{handlings.at(0).state, handlings.at(1).state} == std::pair{Progress::handled, Progress::discarded});
}

TEST_CASE("an error of any kind is retried, and costs only its own event") {
  OnOneRedis rig;
  rig.add_worker("a:placed>done", {"attempts=2", "timeout=1s"});
  const std::string gate = rig.folder / "gate";
  rig.publish("placed", "errs", R"({"errors": 9})");
  rig.publish("placed", "strays", R"({"emit": "other"})");
  rig.publish("placed", "crashes", R"({"crash": true})");
  rig.publish("placed", "hangs", fmt::format(R"({{"until": "{}"}})", gate));
  rig.publish_round("placed", 100, 0);
  REQUIRE(eventually([&] { return rig.dead().size() == 4; }));
  write_file(gate, "");
  REQUIRE(rig.settles());

  std::map<std::string, std::string> errors;
  for (const events::DeadLetter& letter : rig.dead()) {
    errors.emplace((*letter.event)->flow, letter.error);
    CHECK(letter.attempts == 2);
  }
  CHECK(errors["errs"] == "not yet");
  CHECK_THAT(errors["strays"], Contains("'other', which its subscription does not declare"));
  CHECK_THAT(errors["crashes"], Contains("crashed its process"));
  CHECK_THAT(errors["hangs"], Contains("within 1s"));
  CHECK(rig.stored("done").size() == 100);
  CHECK(rig.stored("other").empty());
}

TEST_CASE("a repeat emits under the same ids, so barriers along the chain act once") {
  OnOneRedis rig;
  const std::string database = rig.folder / "b.db";
  rig.add_worker("a:placed>reserved");
  rig.add_worker("b:reserved>done", {"database=" + database});
  for (int sending = 0; sending < 2; ++sending) rig.publish_round("placed", 1, 0, R"(, "copies": 2)");
  REQUIRE(rig.settles());

  CHECK(rig.attempts("a").size() == 2);
  CHECK(rig.attempts("b").size() == 2);
  std::set<std::string> ids;
  for (const Stored& event : rig.stored("done")) ids.insert(event.id);
  CHECK(rig.stored("done").size() == 8);
  CHECK(ids.size() == 4);
  CHECK(rig.trace("f0").events.at(0).repeats == 1);
  sqlite(database)->peek([](Transaction& sql) { CHECK(sql.first<int>("SELECT count(*) FROM done") == 2); });
}

TEST_CASE("what handlers emit is bounded, in one answer and between commits") {
  const events::Declaration declaration{"a", {{"placed", {"done"}, 1}}};
  const events::Keys keys{"default"};
  const std::string meta = encode(fields("pad", std::string(60'000, 'x')));
  std::string records;
  for (int event = 0; event < 10; ++event) {
    events::Record{.event = {.type = "placed", .flow = "f", .meta = Value::trusted(meta)}}.append_to(records);
  }
  const std::size_t partition = events::partition_of(events::hash_of("f"));
  events::Holding holding{declaration, keys};
  holding.adopt({partition});
  holding.read({{partition}, {{{1}, records}}}, {});
  const auto answer = [&](std::size_t copies) {
    const events::Delivery* delivery = holding.next(0);
    const std::string output = encode(std::vector(copies, fields("type", "done")));
    if (delivery != nullptr) holding.finish(*delivery, {Status::ok, output}, {});
    return delivery != nullptr;
  };
  CHECK(answer(100'000));  // It would be 6 GB, so nothing is emitted.
  CHECK((answer(150) && answer(150)));
  CHECK(!answer(1));
  events::Transaction commit{keys};
  holding.prepare(commit, std::chrono::steady_clock::now(), false);
  CHECK(answer(1));
}

TEST_CASE("the hop limit stops a flow, and the largest event passes") {
  OnOneRedis rig;
  rig.add_worker("a:placed>reserved b:reserved>done");
  const events::Keys keys{"default"};
  rig.redis->ask("XADD", keys.inbox, "*", "type", "placed", "flow", "round", "hops", limits::hops);
  rig.publish("placed", "large", fmt::format(R"({{"pad": "{}"}})", std::string(limits::payload_bytes - 100, 'x')));
  REQUIRE(rig.settles());
  CHECK_THAT(rig.dead().at(0).error, Contains("64 hops"));
  CHECK(rig.attempts("b", "round").empty());
  CHECK(rig.stored("done").size() == 1);
}
