// Events that were stored or backed up are handled afterwards. See also ../integration/stored_format_test.cpp.
//   build/tests/events_test '[.store]'
#include <csignal>
#include <set>

#include <catch2/catch.hpp>

#include "events/flows.hpp"
#include "events/registry.hpp"
#include "tests/events/rig.hpp"
#include "tests/integration/stored.hpp"

namespace skald::test {
namespace {

constexpr std::string_view two_links = "stock:placed>reserved mail:reserved>done";
const events::Keys default_keys{"default"};

std::set<std::string> flows_of(const std::vector<Attempt>& attempts) {
  std::set<std::string> flows;
  for (const Attempt& attempt : attempts) flows.insert(attempt.flow);
  return flows;
}

std::uint64_t events_waiting(Choreography& rig) {
  std::uint64_t waiting = 0;
  for (const events::Standing& standing : rig.ask(events::standings)) waiting += standing.waiting;
  return waiting;
}

std::uint64_t stalled_in(Choreography& rig) {
  return rig.ask([](const auto& session) { return events::stalled_flows(session, 0, 0).total; });
}

TEST_CASE("store events in this release's format", "[.store]") {
  const std::filesystem::path file = stored_file(fmt::format("events-{}.jsonl", events::known_format));
  REQUIRE_FALSE(exists(file));
  OnOneRedis rig;
  Process& worker = rig.add_worker(two_links, {"backoff=5s", "limit=1s"});
  rig.publish("placed", "handled");
  rig.publish("placed", "dead", R"({"unless": "/nowhere"})");
  rig.redis->ask("XADD", default_keys.inbox, "*", "malformed", "entry");
  REQUIRE(eventually([&] { return rig.dead().size() == 2 && stalled_in(rig) == 1; }));
  rig.publish("placed", "retrying", R"({"errors": 1})");
  REQUIRE(eventually(
      [&] { return events_waiting(rig) == 1 && rig.redis->ask("ZCARD", default_keys.deadlines).number() == 1; }));
  worker.signal(SIGTERM);
  REQUIRE(worker.wait(patience) == 0);
  rig.publish("placed", "unhandled");
  rig.redis->ask("XADD", default_keys.inbox, "*", "type", "placed", "flow", "in-the-inbox");
  rig.redis->ask("DEL", default_keys.keeper);
  for (const std::string name : {"stock", "mail"}) rig.redis->ask("DEL", default_keys.owners(name));
  write_file(file, dump(*rig.redis));
}

TEST_CASE("events that were stored in format 1, or backed up, are read and handled") {
  OnOneRedis rig;
  if (GENERATE(true, false)) {
    load(*rig.redis, stored_file("events-1.jsonl"));
  } else {
    restore(contents_of(stored_file("backup-1.skald")), rig.redis->url());
  }
  CHECK(events_waiting(rig) == 1);
  CHECK(stalled_in(rig) == 1);
  const std::vector<events::DeadLetter> letters = rig.dead();
  REQUIRE(letters.size() == 2);

  rig.add_worker(two_links, {"backoff=5s", "limit=1s"});
  const std::set<std::string> unfinished{"in-the-inbox", "retrying", "unhandled"};
  CHECK(eventually([&] { return flows_of(rig.attempts("mail")) == unfinished; }));
  CHECK(flows_of(rig.attempts("stock")) == unfinished);
  CHECK(rig.attempts("stock", "retrying").at(0).attempt == 2);
  const auto poisoned = std::ranges::find(letters, "stock", &events::DeadLetter::subscriber);
  REQUIRE(rig.ask([&](const auto& session) { return events::replay(session, poisoned->id); }));
  CHECK(eventually([&] { return rig.attempts("stock", "dead").size() == 1; }));
}

TEST_CASE("no event is lost from a backup that is taken while it moves on, and its log is trimmed") {
  OnOneRedis rig, copy;
  rig.add_worker(two_links);
  std::set<std::string> begun;
  const auto begin_flows = [&](int rounds) {
    for (; rounds > 0; --rounds) {
      for (const char* script : {"null", R"({"errors": 1})", R"({"errors": 2})", R"({"unless": "/nowhere"})"}) {
        rig.publish("placed", *begun.insert(fmt::format("f{}", begun.size())).first, script);
      }
    }
  };
  // Large enough for a block each, so that the backup is held up between the inbox, the cursors and the logs.
  const std::string ballast(300 * limits::kib, 'x');
  for (int count = 0; count < 4; ++count) rig.redis->ask("XADD", default_keys.inbox, "*", "malformed", ballast);
  REQUIRE(eventually([&] { return rig.dead().size() == 4; }));
  begin_flows(10);

  const bool trims = GENERATE(false, true);
  int ballast_seen = 0;
  const std::string file = back_up(rig.redis->url(), [&](std::string_view block) {
    if (block.size() < ballast.size() || ++ballast_seen > 2) return;
    begin_flows(10);
    REQUIRE(rig.settles());
    for (std::size_t partition = 0; trims && partition < events::partitions; ++partition) {
      rig.redis->ask("XTRIM", default_keys.log(partition), "MAXLEN", 0);
    }
  });
  CHECK(ballast_seen == (trims ? 8 : 4));

  restore(file, copy.redis->url());
  copy.add_worker(two_links);
  REQUIRE(copy.settles());
  // After a trim the backup has begun again, and so found everything handled.
  std::set<std::string> ended = flows_of(copy.attempts("mail"));
  CHECK(ended.empty() == trims);
  for (const Stored& done : copy.stored("done")) ended.insert(done.flow);
  for (const events::DeadLetter& letter : copy.dead()) {
    if (letter.event) ended.emplace((*letter.event)->flow);
  }
  CHECK(ended.size() == (trims ? begun.size() / 4 : begun.size()));
}

TEST_CASE("no worker handles events while their restore is unfinished, and what is published meanwhile is kept") {
  OnOneRedis rig;
  const std::string file = contents_of(stored_file("backup-1.skald"));
  CHECK_THROWS(restore(file.substr(0, file.size() - 1), rig.redis->url()));
  rig.redis->ask("XADD", default_keys.inbox, "*", "type", "placed", "flow", "meanwhile");
  {
    const Process early{rig.worker(two_links, {"backoff=5s", "limit=1s"}), {rig.folder / "early"}};
    CHECK(eventually([&] { return contents_of(rig.folder / "early").contains("unfinished-restore"); }));
  }
  CHECK(rig.attempts().empty());
  restore(file, rig.redis->url());
  rig.add_worker(two_links, {"backoff=5s", "limit=1s"});
  const std::set<std::string> unfinished{"in-the-inbox", "meanwhile", "retrying", "unhandled"};
  CHECK(eventually([&] { return flows_of(rig.attempts("mail")) == unfinished; }));
}

}  // namespace
}  // namespace skald::test
