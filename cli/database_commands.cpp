// Looking after a participant's own database: relaying its outbox, and pruning its barrier.
#include <filesystem>
#include <thread>

#include <fmt/format.h>
#include <skald/postgres.hpp>
#include <skald/redis.hpp>
#include <skald/sqlite.hpp>

#include "cli/command.hpp"
#include "cli/system.hpp"
#include "common/log.hpp"
#include "common/wakeup.hpp"
#include "events/bus_flags.hpp"
#include "events/horizon.hpp"
#include "worker/outbox/event_relay.hpp"
#include "worker/outbox/relay.hpp"

namespace skald::cli {
namespace {

using namespace std::chrono_literals;

// It may hold a password, so no message repeats it.
class DatabaseArgument {
 public:
  void declare(Flags& flags, std::string_view kinds) {
    flags.text("[DATABASE]", given_, fmt::format("{} (default: $SKALD_DATABASE)", kinds));
  }

  [[nodiscard]] std::string text() const { return given_.empty() ? variable("SKALD_DATABASE") : given_; }

  [[nodiscard]] bool is_redis() const {
    const std::string url = text();
    return url.starts_with("unix://") || (url.starts_with("redis") && url.contains("://"));
  }

  [[nodiscard]] std::shared_ptr<Database> open_sql() const {
    const std::string name = text();
    if (name.starts_with("postgresql://") || name.starts_with("postgres://")) return postgres(name);
    // A misspelt name would otherwise become a new, empty database.
    std::error_code ignored;
    if (std::filesystem::is_regular_file(name, ignored)) return sqlite(name);
    throw UsageError{"DATABASE must be a postgresql:// URL, or a SQLite file that exists"};
  }

 private:
  std::string given_;
};

class RelayOutbox final : public Subcommand {
  void declare(Flags& flags) override {
    database_.declare(flags, "A SQLite file or a postgresql:// URL");
    flags_ = &flags;
    events::declare_bus_flags(flags, bus_);
    flags.boolean("--once", once_, "Send what is due, then exit");
    flags.duration("--poll DURATION", poll_, "The longest pause between looks at an idle outbox");
    flags.duration("--lease DURATION", lease_, "How long a batch waits for a relay that has died");
    flags.choice("--log-format FORMAT", log_format_, log::formats, "How to write log lines");
  }

  Result<> run(Context& context) override {
    if (poll_ <= 0ms || lease_ <= 0ms) throw UsageError{"--poll and --lease must be more than 0"};
    log::configure(log::Level::info, log_format_);
    const StopSignals stop;
    ClientOptions connection = context.connection();
    // A standing relay tries again anyway, and meanwhile its batch is better off back in the table.
    if (!once_) connection.outage = std::min<Duration>(connection.outage, 3s);
    auto exchange = client::Exchange::connect(connection);
    if (!exchange) throw UsageError{exchange.error().message};
    const std::shared_ptr<Database> database = database_.open_sql();
    std::optional<outbox::EventRelay> events;
    if (flags_->given("--redis")) events.emplace(database, bus_, lease_);
    outbox::Relay sagas{database, *std::move(exchange), lease_, events ? outbox::Rows::sagas : outbox::Rows::all};

    if (!once_) serve_both(sagas, events, stop, connection.all_endpoints());
    const Result<> published = once_ && events ? drain(*events, stop) : Result<>{};
    const Result<> sent = once_ ? drain(sagas, stop) : Result<>{};
    return (sent ? published : sent).transform([&] {
      const outbox::Tally one = sagas.tally(), other = events ? events->tally() : outbox::Tally{};
      const outbox::Tally tally{one.delivered + other.delivered, one.deferred + other.deferred,
                                one.parked + other.parked};
      context.output.say(
          fmt::format("Delivered {}, deferred {}, parked {}.", tally.delivered, tally.deferred, tally.parked), tally);
    });
  }

  static Result<> drain(auto& relay, const StopSignals& stop) {
    Result<bool> busy = true;
    while (busy == true && !wait_readable({stop.descriptor()}, 0ms)) busy = relay.turn();
    return busy.transform([](bool) {});
  }

  // Neither takes the signal, so both see it.
  void serve_both(outbox::Relay& sagas, std::optional<outbox::EventRelay>& events, const StopSignals& stop,
                  const std::vector<std::string>& endpoints) const {
    log::info("relaying to {}", fmt::join(endpoints, " or "));
    std::jthread publishing;
    if (events) {
      log::info("relaying events to Redis at {}", bus_.address.shown());
      publishing = std::jthread{[&] { serve(*events, stop); }};
    }
    serve(sagas, stop);
  }

  // Rows come in bursts, so the pause is short after one and grows from there.
  void serve(auto& relay, const StopSignals& stop) const {
    std::string trouble;
    for (Duration pause{}; !wait_readable({stop.descriptor()}, pause);) {
      const Result<bool> busy = guarded_turn(relay);
      if (busy) {
        if (!std::exchange(trouble, {}).empty()) log::info("relaying again");
        pause = *busy ? 0ms : std::min(pause * 2 + 1ms, poll_);
      } else {
        if (std::exchange(trouble, busy.error().message) != busy.error().message) log::warning("{}", trouble);
        pause = 1s;
      }
    }
  }

  static Result<bool> guarded_turn(auto& relay) try { return relay.turn(); } catch (const std::runtime_error& fault) {
    return refuse(Code::unavailable, "{}", fault.what());
  }

  DatabaseArgument database_;
  const Flags* flags_ = nullptr;
  events::Bus bus_;
  bool once_ = false;
  Duration poll_ = 25ms;
  Duration lease_ = 5s;
  log::Format log_format_ = log::Format::text;
};

// The present, if every saga is final. It goes round twice, to find a saga that changes state behind its back.
Result<Time> start_of_oldest_unfinished(Client& client) {
  using enum SagaState;
  Time oldest = wall_clock();
  for (const SagaState state : {running, compensating, stuck, running, compensating, stuck}) {
    ListRequest request{.state = state, .limit = limits::page_sagas};
    do {
      const auto page = client.list(request);
      if (!page) return pass_on(page);
      for (const Summary& saga : page->sagas) oldest = std::min(oldest, saga.started_at);
      request.cursor = page->cursor;
    } while (!request.cursor.empty());
  }
  return oldest;
}

class PruneBarrier final : public Subcommand {
  void declare(Flags& flags) override {
    database_.declare(flags, "A SQLite file, or a postgresql://, redis:// or unix:// URL");
    flags.duration("--keep DURATION", keep_, "Keep rows from this long before the oldest unfinished saga or event");
    flags_ = &flags;
    events::declare_bus_flags(flags, bus_);
  }

  Result<> run(Context& context) override {
    if (keep_ < 1h) throw UsageError{"--keep must be at least 1h, since commands can be late and clocks differ"};
    // Each style knows only of its own rows.
    const bool of_events = flags_->given("--redis");
    if (!of_events && flags_->given("--namespace")) throw UsageError{"--namespace needs --redis"};
    std::string prefix;
    const auto horizon_of_events = [&](const events::Session& session) {
      prefix = events::key_prefix_of(session.first_name());
      return events::horizon(session);
    };
    const std::string_view except = of_events ? "" : events::key_prefix;
    const Result<Time> horizon =
        of_events ? events::Visitor{bus_}.read(horizon_of_events) : start_of_oldest_unfinished(context.client());
    return horizon.transform([&](Time oldest) {
      const Time before = oldest - keep_;
      const std::int64_t pruned = database_.is_redis()
                                      ? RedisBarrier{database_.text(), {.durable = false}}.prune(before, prefix, except)
                                      : Barrier{database_.open_sql()}.prune(before, prefix, except);
      const auto hours = std::chrono::floor<std::chrono::hours>(wall_clock() - before);
      context.output.say(fmt::format("Pruned {} rows older than {}.", pruned, format_duration(hours)),
                         fields("pruned", pruned, "before", before.time_since_epoch().count()));
    });
  }

  DatabaseArgument database_;
  const Flags* flags_ = nullptr;
  events::Bus bus_;
  Duration keep_ = std::chrono::days{7};
};

}  // namespace

std::vector<Listing> database_commands() {
  return {{"relay", "Start and signal sagas, and publish events, from a database's outbox",
           std::make_shared<RelayOutbox>()},
          {"prune", "Delete the barrier rows that no saga, or with --redis no event, needs any more",
           std::make_shared<PruneBarrier>()}};
}

}  // namespace skald::cli
