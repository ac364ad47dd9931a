// Large events: every read is bounded in bytes, and those that wait for a retry take no room from other flows.
#include <catch2/catch.hpp>

#include "events/holding.hpp"
#include "events/horizon.hpp"
#include "tests/events/rig.hpp"
#include "tests/integration/stored.hpp"

namespace skald::test {
namespace {

TEST_CASE("no reply of Redis's grows with a run of large events that follows small ones") {
  constexpr int flows = 100, small_rounds = 30, small_entries = 300;
  const Payload large = fields("pad", std::string(128 * limits::kib, 'x'));
  const events::Keys keys{"default"};
  OnOneRedis rig;
  stop(rig.add_worker("a:placed> a:changed>", {"limit=1h"}));
  rig.redis->ask("CONFIG", "SET", "client-output-buffer-limit", "normal 6mb 0 0");
  for (int round = 0; round < small_rounds; ++round) rig.publish_round("changed", flows, round);
  for (int flow = 0; flow < flows; ++flow) rig.publish_value("placed", fmt::format("f{}", flow), large);
  for (int entry = 0; entry < small_entries + flows; ++entry) {
    rig.redis->ask("XADD", keys.inbox, "*", "type", "changed", "flow", "one", "msgpack",
                   entry < small_entries ? "" : large.bytes());
  }
  CHECK_NOTHROW(back_up(rig.redis->url()));

  rig.add_worker("a:placed> a:changed>", {"limit=1h"});
  REQUIRE(rig.settles());
  CHECK(rig.attempts().size() == (small_rounds + 2) * flows + small_entries);
  CHECK(rig.trace("one").events.size() == small_entries + flows);
  REQUIRE(eventually([&] { return rig.redis->ask("HLEN", keys.watched).number() == flows; }));
  CHECK_NOTHROW(back_up(rig.redis->url()));
  // Few of the watched flows end, and then most of them.
  for (const std::size_t ended : {10, flows}) {
    rig.publish_round("done", static_cast<int>(ended), 0);
    CHECK(eventually([&] { return rig.redis->ask("HLEN", keys.watched).number() == flows - ended; }));
  }
  CHECK_THAT(rig.redis->log(), !Catch::Contains("output buffer"));
}

TEST_CASE("no reply of Redis's grows with the partitions that have a backlog of large events") {
  constexpr int flows = 32;
  const std::size_t bytes = GENERATE(limits::mib - 700, limits::mib, 2 * limits::mib - 700);  // Around a page's end.
  CAPTURE(bytes);
  const Payload large = fields("pad", std::string(bytes, 'x'));
  OnOneRedis rig;
  stop(rig.add_worker("a:placed>"));
  rig.redis->ask("CONFIG", "SET", "client-output-buffer-limit", "normal 6mb 0 0");
  for (int flow = 0; flow < flows; ++flow) rig.publish_value("placed", fmt::format("f{}", flow), large);
  rig.add_worker("a:placed>");
  REQUIRE(eventually([&] { return rig.attempts().size() == flows; }));
  CHECK_THAT(rig.redis->log(), !Catch::Contains("output buffer"));
}

TEST_CASE("large events in some partitions do not keep a reader from the others") {
  const events::Keys keys{"default"};
  OnOneRedis rig;
  std::vector<events::Cursor> cursors(events::partitions);
  for (std::size_t partition = 0; partition < events::partitions; ++partition) cursors[partition] = {partition};
  for (const char* id : {"1-0", "2-0", "3-0"}) {
    for (const std::size_t partition : {0, 7, 15}) {
      rig.redis->ask("XADD", keys.log(partition), id, "records", std::string(3 * limits::mib, 'x'));
    }
  }
  events::Appetite appetite;
  for (std::uint64_t read = 0; read < 9; ++read) {
    const events::Page page =
        rig.ask([&](const auto& session) { return events::read_logs(session, cursors, appetite, {}); });
    REQUIRE(page.parts.size() == 1);
    const events::Page::Part& part = page.parts.front();
    CHECK(part.full);
    CHECK(part.entries.back().id.milliseconds == 1 + read / 3);
    cursors[part.from.partition].after = part.entries.back().id;
  }
}

TEST_CASE("large events that wait for a retry leave room for others, and are asked for when they are due") {
  const events::Declaration declaration{"a", {{"placed"}}};
  const events::Keys keys{"default"};
  const std::string data = encode(std::string(limits::payload_bytes - 100, 'x'));
  const events::Instant now{}, later = now + std::chrono::minutes{1};
  events::Holding holding{declaration, keys};
  std::map<std::string, events::Waiting> stored;
  for (std::size_t partition = 0; partition < events::partitions; ++partition) holding.adopt({partition});
  for (std::uint64_t number = 1; number <= 40; ++number) {
    const std::string flow = std::to_string(number);
    const std::string record =
        events::Record{.event = {.type = "placed", .flow = flow, .data = Value::trusted(data)}}.bytes();
    REQUIRE(holding.can_read());
    holding.read({holding.cursors().at(events::partition_of(events::hash_of(flow))), {{{number}, record}}}, now);
    holding.finish(*holding.next(0), {Status::error}, now);
    events::Transaction commit{keys};
    holding.prepare(commit, later, false);
    stored[events::Position{{number}}.text()].record = record;
  }
  CHECK(holding.to_unpark().empty());

  holding.end_backoffs(later);
  std::set<std::string> retried;
  for (auto places = holding.to_unpark(); !places.empty() || holding.runnable() > 0; places = holding.to_unpark()) {
    CHECK(holding.can_read());
    if (!places.empty()) {
      holding.unpark({&stored.at(places.front().position), 1});
    } else if (const events::Delivery* delivery = holding.next(0)) {
      CHECK((delivery->attempt == 2 && delivery->event.data.bytes() == data));
      retried.emplace(delivery->event.flow);
      holding.finish(*delivery, {}, later);
    }
  }
  CHECK(retried.size() == stored.size());
}

TEST_CASE("a failing flow with more than a worker can hold delays no other, and another worker finishes it in order") {
  constexpr int count = limits::held_event_bytes / limits::payload_bytes + 2;
  OnOneRedis rig;
  const std::string cure = rig.folder / "cure";
  Process& first = rig.add_worker("a:placed>", {"attempts=0"});
  rig.redis->ask("CONFIG", "SET", "client-output-buffer-limit", "normal 48mb 0 0");
  rig.publish_value("placed", "ill", fields("errs_unless", cure, "pad", std::string(2 * limits::kib, 'x')));
  REQUIRE(eventually([&] { return rig.attempts().size() > 1; }));
  for (int n = 1; n <= count; ++n) {
    rig.publish_value("placed", "ill", fields("n", n, "pad", std::string(limits::payload_bytes - 100, 'x')));
  }
  const auto serves_others = [&](int round) {
    rig.publish_round("placed", 100, round);
    return eventually([&] { return std::ranges::count(rig.attempts(), round, &Attempt::n) == 100; });
  };
  REQUIRE(serves_others(100));
  CHECK(rig.ask(events::horizon));
  stop(first);
  rig.add_worker("a:placed>", {"attempts=0"});
  REQUIRE(serves_others(101));

  write_file(cure, "");
  REQUIRE(rig.settles());
  std::vector<Attempt> attempts = rig.attempts("a", "ill");
  std::erase_if(attempts, [](const Attempt& attempt) { return attempt.n == 0; });
  CHECK(attempts.size() == count);
  CHECK(std::ranges::is_sorted(attempts, {}, &Attempt::n));
  CHECK_THAT(rig.redis->log(), !Catch::Contains("output buffer"));
}

TEST_CASE("a partition takes no new event before its waiting ones, and a short line of those comes first") {
  const events::Declaration declaration{"a", {{"placed"}}};
  const events::Keys keys{"default"};
  events::Holding holding{declaration, keys};
  const std::size_t own = events::partition_of(events::hash_of("flow")), other = (own + 1) % events::partitions;
  const bool own_is_longer = GENERATE(false, true);
  holding.adopt({own, {}, std::deque<std::string>(own_is_longer ? 3 : 1, "position")});
  holding.adopt({other, {}, std::deque<std::string>(2, "position")});
  CHECK(holding.to_inherit().front().partition == (own_is_longer ? other : own));

  // A read that began while it still had the partition the last time.
  const std::string record = events::Record{.event = {.type = "placed", .flow = "flow", .id = "later"}}.bytes();
  holding.read({{own}, {{{1}, record}}}, {});
  CHECK(holding.runnable() == 0);
}

}  // namespace
}  // namespace skald::test
