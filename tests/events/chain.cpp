// Subscribers that pass an event's data on, write a line for each attempt, and misbehave as the data tells them to.
//
// The setting `links` declares them, as in "stock:placed>reserved mail:reserved>". With `database`, a file or a Redis
// URL, they count under the barrier.
#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <skald/redis.hpp>
#include <skald/sqlite.hpp>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;

struct Script {
  std::optional<int> n;
  std::optional<std::uint32_t> errors;  // For so many attempts.
  std::optional<std::string> until;     // It blocks until this file exists.
  std::optional<std::string> unless;    // It fails unless this one does.
  std::optional<std::string> errs_unless;
  std::optional<std::string> emit;  // In place of the declared type.
  std::optional<int> copies;
  std::optional<bool> crash;
  SKALD_FIELDS(n, errors, until, unless, errs_unless, emit, copies, crash)
};

skald::Outcome act(const skald::Command& command, const std::string& next, int journal) {
  const auto script = command.input<std::optional<Script>>().value_or(Script{});
  std::ostringstream line;
  line << command.handler() << ' ' << command.event()->type << ' ' << command.event()->flow << ' '
       << script.n.value_or(0) << ' ' << command.attempt() << ' ' << ::getppid() << '\n';
  if (::write(journal, line.str().data(), line.str().size()) < 0) return skald::error("cannot write the journal");

  while (script.until && !std::filesystem::exists(*script.until)) std::this_thread::sleep_for(5ms);
  if (script.crash) std::raise(SIGSEGV);
  if (command.attempt() <= script.errors) return skald::error("not yet");
  if (script.errs_unless && !std::filesystem::exists(*script.errs_unless)) return skald::error("not yet");
  if (script.unless && !std::filesystem::exists(*script.unless)) return skald::failed("poisoned");
  skald::Emitted emitted;
  for (int copy = 0; !next.empty() && copy < script.copies.value_or(1); ++copy) {
    emitted.add(script.emit.value_or(next), command.input());
  }
  return skald::emit(emitted);
}

// Counts each run of `handler` that takes effect.
skald::Handler counted(const skald::Handler& handler, const std::string& database) {
  if (database.starts_with("redis://")) {
    return skald::RedisBarrier{database}.guard(
        [handler](const skald::Command& command, skald::RedisTransaction& redis) {
          redis.write("INCR", "done");
          return handler(command);
        });
  }
  const skald::Barrier barrier{skald::sqlite(database)};
  barrier.transact([](skald::Transaction& sql) { sql.execute("CREATE TABLE IF NOT EXISTS done (flow TEXT)"); });
  return barrier.guard([handler](const skald::Command& command, skald::Transaction& sql) {
    sql.execute("INSERT INTO done VALUES ($1)", command.id());
    return handler(command);
  });
}

}  // namespace

SKALD_PLUGIN(registry) {
  const int journal = ::open(registry.setting("journal").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  const std::string database = registry.setting("database", "");
  skald::Registry::Subscription common{.attempts = registry.setting<std::uint32_t>("attempts", 3),
                                       .timeout = registry.setting<std::chrono::milliseconds>("timeout", 60s),
                                       .backoff = registry.setting<std::chrono::milliseconds>("backoff", 20ms),
                                       .from_oldest = registry.setting<bool>("from_oldest", false)};
  std::istringstream links{registry.setting("links")};
  for (std::string link; links >> link;) {
    std::istringstream parts{link};
    std::string next;
    std::getline(std::getline(parts, common.subscriber, ':'), common.type, '>') >> next;
    common.emits.assign(next.empty() ? 0 : 1, next);
    const skald::Handler plain = [next, journal](const skald::Command& command) { return act(command, next, journal); };
    registry.subscribe(common, database.empty() ? plain : counted(plain, database));
  }
  if (const auto limit = registry.setting<std::chrono::milliseconds>("limit", 0ms); limit > 0ms) {
    registry.watch({common.subscriber, "placed", {"done"}, limit, "late"});
  }
}
