// `skald doctor`: looks for what is wrong now, or soon will be.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/pages.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/redis_directory.hpp"
#include "common/redis_durability.hpp"

namespace skald::cli {
namespace {

enum class Grade : std::uint8_t { ok, warning, failed };
constexpr auto grades = names<Grade>("ok", "warning", "failed");

class Examination {
 public:
  void examine_redis(const redis::Address& address, redis::Durability durability) try {
    if (!address.directory) return examine_primary(address, {}, durability);
    for (const std::string& key : address.directory->sample_keys()) examine_primary(address, key, durability);
  } catch (const redis::Failure& failure) {
    note(Grade::failed, "redis", fmt::format("Redis at {}: {}", address.shown(), failure.what()));
  }

  Result<> examine_orchestrator(Client& client) {
    const auto health = client.health();
    if (!health) return pass_on(health);
    note_health(*health);
    if (!health->serving) return {};
    const auto stats = client.stats();
    if (!stats) return pass_on(stats);
    note_headroom("memory", stats->memory.used, stats->memory.limit, "--max-memory");
    return client.definitions()
        .transform([&](const Definitions& definitions) { note_handlers(*stats, definitions); })
        .and_then([&] { return client.troubles(); })
        .transform([&](const Troubles& troubles) { note_troubles(troubles); });
  }

  void report(Context& context) const {
    Table table;
    for (const auto& [grade, check, message] : findings_) {
      table.add({Cell::state(grades.of(grade)), check, message});
      if (context.output.json()) {
        context.output.say({}, fields("check", check, "result", grades.of(grade), "message", message));
      }
      if (grade == Grade::failed) context.exit = Exit::refused;
    }
    if (!context.output.json()) table.print();
  }

 private:
  struct Note {
    Grade grade;
    std::string_view check;
    std::string message;
  };

  void note(Grade grade, std::string_view check, std::string message) {
    findings_.push_back({grade, check, std::move(message)});
  }

  void examine_primary(const redis::Address& address, std::string_view key, redis::Durability durability) {
    redis::Connection connection{address, {}, key};
    const redis::Address& found = connection.address();
    const std::string name = "Redis at " + (address.directory ? found.of({found.host, found.port}) : address).shown();
    try {
      const redis::Reply info = redis::check_durability(connection, durability);
      note_settings(name, durability);
      if (info.info("aof_last_write_status") == "err" || info.info("aof_last_bgrewrite_status") == "err") {
        note(Grade::failed, "redis", "its last write to disk failed; look at its log and its free space");
      }
      if (depends_on_replicas(address, durability)) note_replicas(name, info.info_number("connected_slaves"));
      note_redis_memory(info.info_number("used_memory"), info.info_number("maxmemory"));
    } catch (const redis::Failure& failure) {
      note(Grade::failed, "redis", fmt::format("{}: {}", name, failure.what()));
    }
  }

  void note_replicas(std::string_view name, std::uint64_t count) {
    note(count < 2 ? Grade::warning : Grade::ok, "redis-replicas",
         fmt::format("{} has {} connected{}", name, count,
                     count < 2 ? "; it takes 2 to go on without any one machine" : ""));
  }

  void note_settings(std::string_view name, redis::Durability durability) {
    note(durability == redis::Durability::relaxed ? Grade::warning : Grade::ok, "redis",
         fmt::format("{}: {}", name, redis::promise_of(durability)));
  }

  void note_health(const Health& health) {
    const Health::Redis& redis = health.redis;
    note(health.serving ? Grade::ok : Grade::failed, "orchestrator",
         health.serving ? fmt::format("release {} is serving", health.release)
                        : "it is not serving: it is starting, standing by, or without Redis");
    if (redis.trouble) return note(Grade::failed, "redis", fmt::format("{}: {}", redis.name, *redis.trouble));
    if (!redis.version) return;
    // An orchestrator does not use a Redis whose settings would break this promise.
    if (const auto durability = redis::durabilities.find(health.durability)) note_settings(redis.name, *durability);
    note_redis_memory(redis.used_memory.value_or(0), redis.maxmemory.value_or(0));
  }

  void note_redis_memory(std::uint64_t used, std::uint64_t limit) {
    if (limit > 0) return note_headroom("redis-memory", used, limit, "maxmemory, or shorten --retention");
    note(Grade::warning, "redis-memory",
         fmt::format("{} used, with no maxmemory; set one, so that starts are refused before the machine runs out",
                     in_megabytes(used)));
  }

  void note_headroom(std::string_view check, std::uint64_t used, std::uint64_t limit, std::string_view remedy) {
    const std::uint64_t percent = used * 100 / std::max<std::uint64_t>(limit, 1);
    const Grade grade = percent >= 80 ? Grade::failed : percent >= 60 ? Grade::warning : Grade::ok;
    note(
        grade, check,
        fmt::format("{} of {} used ({}%){}", in_megabytes(used), in_megabytes(limit), percent,
                    grade == Grade::ok ? "" : fmt::format("; starts are refused near the limit, so raise {}", remedy)));
  }

  void note_handlers(const Stats& stats, const Definitions& definitions) {
    std::set<std::string_view> missing;
    for (const auto& latest : definitions.definitions) missing.insert(latest.handlers.begin(), latest.handlers.end());
    for (const Stats::Handler& handler : stats.handlers) {
      if (handler.queued > 0) missing.insert(handler.handler);  // Perhaps only an earlier version names it.
      if (handler.workers > 0) missing.erase(handler.handler);
      if (handler.breaker.value_or("closed") == "closed") continue;
      note(Grade::warning, "breakers", fmt::format("the breaker of {} is {}", handler.handler, *handler.breaker));
    }
    note(missing.empty() ? Grade::ok : Grade::failed, "handlers",
         missing.empty() ? fmt::format("every handler is offered, by {}", counted(workers_in(stats).size(), "worker"))
                         : fmt::format("no worker offers {}", fmt::join(missing, ", ")));
  }

  void note_troubles(const Troubles& troubles) {
    std::uint64_t stuck = 0;
    std::uint64_t troubled = 0;
    for (const Troubles::Group& group : troubles.groups) (group.kind == "stuck" ? stuck : troubled) += group.count;
    if (stuck > 0) note(Grade::failed, "sagas", fmt::format("{} stuck; see skald troubles", stuck));
    if (troubled > 0)
      note(Grade::warning, "sagas", fmt::format("{} retrying or blocked; see skald troubles", troubled));
    if (stuck + troubled == 0) note(Grade::ok, "sagas", "none is stuck or in trouble");
  }

  std::vector<Note> findings_;
};

class Doctor final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("--redis URL", redis_url(redis_),
                 "Check this Redis instead of an orchestrator; env stands for $SKALD_REDIS");
    flags.choice("--durability MODE", durability_, redis::durabilities, "What that Redis must be fit for");
  }

  Result<> run(Context& context) override {
    Examination examination;
    Result<> examined;
    if (redis_) examination.examine_redis(*redis_, durability_);
    if (!redis_) examined = examination.examine_orchestrator(context.client());
    examination.report(context);
    return examined;
  }

  std::optional<redis::Address> redis_;
  redis::Durability durability_ = redis::Durability::fsync;
};

}  // namespace

Listing doctor_command() { return {"doctor", "Check Redis, memory, handlers and sagas", std::make_shared<Doctor>()}; }

}  // namespace skald::cli
