// `skald backup` and `skald restore` as operators meet them, and what becomes of tokens.
#include <csignal>

#include <catch2/catch.hpp>

#include "cli/backup/backup.hpp"
#include "tests/integration/servers.hpp"
#include "tests/integration/stored.hpp"

namespace skald::test {
namespace {

Finished run_skald(const Words& words) { return run(joined({program("skald")}, words)); }

std::string stored_backup() { return contents_of(stored_file("backup-1.skald")); }

// Without the fields of `meta`, some of which a restore sets anew, and the places in line, which it numbers anew.
std::string lasting_part_of(const Redis& redis) {
  const std::string all = dump(redis);
  std::string lasting;
  for (const std::string_view line : redis::split(all, '\n')) {
    const auto has = [&](std::string_view words) { return line.contains(words); };
    if (!has("}:meta") && !has("}:locks") && !has("\"notes\"")) lasting.append(line) += '\n';
  }
  return lasting;
}

TEST_CASE("a token from before a backup is good after a restore, and one from after it settles no other saga") {
  const Redis redis;
  Orchestrator orchestrator{{"--redis", redis.url()}};
  const auto leave_pending = [](Orchestrator& at, const std::string& id) {
    Socket worker = at.connect();
    worker.ask(R"(hello handlers=["stock.reserve"])");
    at.ask("start saga=order id=" + id);
    Message command = worker.receive();
    worker.answer(command, "status=pending");
    return command;
  };
  const auto answer = [](Orchestrator& at, const Message& command) {
    return at.ask(Message{"outcome status=ok ref=1"}.with("token", command.at("token"))).verdict();
  };
  const Message early = leave_pending(orchestrator, "early");
  const std::string file = back_up(redis.url());
  std::vector<Message> lost{leave_pending(orchestrator, "late")};

  for (const std::string name : {"first", "second"}) {
    restore(file, redis.url(), name);
    Orchestrator restored{{"--redis", redis.url(), "--namespace", name}};
    const Message anew = leave_pending(restored, "late");
    for (const Message& command : lost) {
      CHECK(answer(restored, command) == "not_found");
      CHECK(command["key"] != anew["key"]);
    }
    CHECK(restored.ask("status id=late")["steps.0.state"] == "pending");
    CHECK(restored.ask("stats").at("epoch").natural() > 1'000);
    CHECK(answer(restored, early) == "ok");
    CHECK(restored.ask("status id=early")["steps.0.state"] == "completed");
    lost.push_back(anew);
  }
}

TEST_CASE("a restored copy has every key of the original") {
  const Redis redis, other;
  load(redis, stored_file("format-2.jsonl"));
  load(redis, stored_file("events-1.jsonl"));
  const std::string before = dump(redis);
  restore(back_up(redis.url()), other.url());
  CHECK(dump(redis) == before);
  CHECK(lasting_part_of(other) == lasting_part_of(redis));
}

TEST_CASE("a version that the first partition has lost keeps its number after a restore") {
  const Redis redis, other;
  load(redis, stored_file("format-2.jsonl"));
  REQUIRE(redis.ask("HDEL", "skald:{default:0}:definitions", "2:basket").number() == 1);
  restore(back_up(redis.url()), other.url());
  Orchestrator restored{{"--redis", other.url()}};
  const Message define = Message{"define"}.with("source", "{saga: basket, steps: [{name: third, signal: third}]}");
  CHECK(restored.ask(define)["version"] == "3");
}

TEST_CASE("any change to a backup, and any cut, is found") {
  std::string file;
  backup::FileWriter writer{[&](std::string_view bytes) { file += bytes; }, {}};
  for (const backup::Part part : {0, 1, 0}) writer.add(part, {backup::Verb::text, "key", {"value"}});
  writer.finish();
  const auto is_whole = [](std::string_view rest) {
    try {
      backup::FileReader reader{[&](std::span<char> buffer) {
        return std::exchange(rest, rest.substr(std::min(rest.size(), buffer.size())))
            .copy(buffer.data(), buffer.size());
      }};
      backup::check(reader);
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  };
  CHECK(is_whole(file));
  CHECK_FALSE(is_whole(file + file));
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 1;
    if (is_whole(changed) || is_whole(file.substr(0, at))) FAIL("byte " << at);
  }
}

TEST_CASE("a file that is not a whole backup is refused before Redis is touched") {
  const Redis redis;
  const TemporaryFolder folder;
  const std::string whole = stored_backup();
  for (const auto& [contents, complaint] :
       std::map<std::string, std::string>{{"", "not a backup"},
                                          {"saga: order\nsteps: []\n", "not a backup"},
                                          {std::string{whole}.replace(13, 1, "2"), "format 2"},
                                          {whole.substr(0, whole.size() - 1), "cut short"},
                                          {std::string{whole}.replace(whole.find("xxxx"), 1, "y"), "damaged"}}) {
    write_file(folder / "file", contents);
    const Finished refusal = run_skald({"restore", folder / "file", "--redis", redis.url()});
    CHECK(refusal.status == 1);
    CHECK_THAT(refusal.output, Catch::Contains(complaint));
    CHECK(run_skald({"restore", "--check", folder / "file"}).status == 1);
  }
  CHECK(redis.ask("DBSIZE").number() == 0);
  CHECK(run_skald({"restore", "--check", stored_file("backup-1.skald")}).status == 0);
}

TEST_CASE("a restore refuses a namespace that has sagas or events, and changes nothing") {
  const Redis redis;
  load(redis, stored_file(GENERATE("format-1.jsonl", "events-1.jsonl")));
  const std::string before = dump(redis);
  CHECK_THROWS_WITH(restore(stored_backup(), redis.url()), Catch::Contains("exists already"));
  CHECK(dump(redis) == before);
}

TEST_CASE("an interrupted restore is not served or backed up, and can be run again with any file") {
  const Redis redis, clean, small;
  const std::string whole = stored_backup();
  CHECK_THROWS_WITH(restore(whole.substr(0, whole.size() - 1), redis.url()), Catch::Contains("nothing serves"));
  CHECK_THAT(refusal_of({"--redis", redis.url()}).output, Catch::Contains("unfinished-restore"));
  CHECK_THROWS_WITH(back_up(redis.url()), Catch::Contains("has not finished"));

  load(small, stored_file("format-1.jsonl"));
  const std::string second = GENERATE(true, false) ? whole : back_up(small.url());
  restore(second, redis.url());
  restore(second, clean.url());
  CHECK(lasting_part_of(redis) == lasting_part_of(clean));
  CHECK(redis.ask("KEYS", "*:meta").size() == clean.ask("KEYS", "*:meta").size());
}

TEST_CASE("a restore that was interrupted at its very last step can be run again") {
  const Redis redis;
  restore(stored_backup(), redis.url());
  const std::string whole = lasting_part_of(redis);
  redis.ask("HSET", "skald:{default:0}:meta", "format", being_restored);
  restore(stored_backup(), redis.url());
  CHECK(lasting_part_of(redis) == whole);
}

TEST_CASE("a restore into a Redis that is too small says so, and is not served") {
  const Redis redis{{"maxmemory 1"}};
  CHECK_THROWS_WITH(restore(stored_backup(), redis.url()),
                    Catch::Contains("maxmemory") && Catch::Contains("nothing serves"));
}

TEST_CASE("a private Redis is backed up while it runs or not, and restored, also through a pipe") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string data = folder / std::string(120, 'd'), file = folder / "running";
  std::optional<Orchestrator> orchestrator{Words{"--data", data}};
  orchestrator->ask("start saga=patient id=early");
  REQUIRE(run_skald({"backup", file, "--data", data}).status == 0);
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK_THAT(run_skald({"backup", file, "--data", data}).output, Catch::Contains("exists already"));
  CHECK_THAT(run_skald({"restore", file, "--data", data}).output, Catch::Contains("exists already"));
  CHECK_THAT(run_skald({"backup", folder / "none", "--data", data, "--namespace", "other"}).output,
             Catch::Contains("no namespace 'other'"));
  CHECK_THAT(run_skald({"backup", folder / "none", "--data", folder / "typo"}).output, Catch::Contains("not the data"));
  CHECK(run_skald({"backup", folder / "none"}).status == 2);
  CHECK(std::distance(fs::directory_iterator{folder.path()}, {}) == 2);

  orchestrator->ask("start saga=patient id=late");
  orchestrator.reset();
  REQUIRE(run_skald({"restore", file, "--data", folder / "first"}).status == 0);
  REQUIRE(run({"bash", "-o", "pipefail", "-c", R"("$0" backup - --data "$1" | "$0" restore - --data "$2")",
               program("skald"), data, folder / "second"})
              .status == 0);
  for (const std::string name : {"first", "second"}) {
    Orchestrator restored{{"--data", folder / name}};
    CHECK(restored.ask("signal name=go id=early")["state"] == "completed");
    CHECK(restored.ask("status id=late").verdict() == (name == "first" ? "not_found" : "ok"));
  }
}

}  // namespace
}  // namespace skald::test
