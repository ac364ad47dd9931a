// Each barrier and the relay, with every commit synced to disk.
#include <atomic>
#include <future>
#include <thread>

#include <skald/outbox.hpp>
#include <skald/postgres.hpp>
#include <skald/redis.hpp>
#include <skald/sqlite.hpp>

#include "tests/bench/bench.hpp"
#include "tests/participant/servers.hpp"
#include "worker/plugin/bytes.hpp"

namespace skald::bench {
namespace {

// `work` is given a key of its own each time.
double calls_a_second(int threads, const std::function<void(const std::string& key)>& work) {
  static std::atomic<std::uint64_t> next_key;
  const std::uint64_t first_key = next_key;
  const Stopwatch watch;
  std::vector<std::future<void>> callers(threads);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      while (watch.seconds() < 1) work(std::to_string(next_key++));
    });
  }
  for (auto& caller : callers) caller.get();
  return static_cast<double>(next_key - first_key) / watch.seconds();
}

// `write(transaction, key)` is the handler's one write.
template <typename AnyBarrier>
void time_barrier(std::string_view name, const AnyBarrier& barrier, const auto& write) {
  std::atomic<std::int64_t> runs = 0;
  const Handler handler = barrier.guard([&](const Command& command, auto& transaction) {
    write(transaction, command.key());
    return ok(++runs);
  });
  const auto guarded = [&](const std::string& key) {
    const skald_command command{.key = worker::bytes_of(key)};
    expect(handler(Command{command}).status == Status::ok, "the action succeeds");
  };
  const auto bare = [&](const std::string& key) {
    barrier.transact([&](auto& transaction) { write(transaction, key); });
  };
  for (const int threads : {1, 16}) {
    const double with = calls_a_second(threads, guarded), without = calls_a_second(threads, bare);
    report(fmt::format("{}, {} at once", name, threads), "{:.0f} actions a second: {:.2f} of the bare transaction",
           with, with / without);
  }
  const Stopwatch watch;
  expect(barrier.prune(wall_clock() + Duration{1}) == runs, "each action has left one row");
  report(fmt::format("{}, pruning", name), "{:.0f} rows a second", static_cast<double>(runs) / watch.seconds());
}

void on_each_sql_database(const std::function<void(const std::string& name, const std::shared_ptr<Database>&)>& time) {
  const test::TemporaryFolder folder;
  time(folder / "service.db", sqlite(folder / "service.db"));
  const auto server = test::DatabaseServer::postgres(true);
  time(server->url(), postgres(server->url()));
}

void time_barriers() {
  on_each_sql_database([](const std::string& /*name*/, const std::shared_ptr<Database>& database) {
    const Barrier barrier{database};
    barrier.transact([](Transaction& sql) { sql.execute("CREATE TABLE holds (key TEXT PRIMARY KEY)"); });
    time_barrier(database->dialect(), barrier,
                 [](Transaction& sql, std::string_view key) { sql.execute("INSERT INTO holds VALUES ($1)", key); });
  });
  const auto server = test::DatabaseServer::redis(true);
  time_barrier("redis", RedisBarrier{server->url()},
               [](RedisTransaction& redis, std::string_view key) { redis.write("SADD", "holds", key); });
}
const Benchmark barriers{"barrier", time_barriers};

class RelayRig {
 public:
  RelayRig(const std::string& name, const std::shared_ptr<Database>& database)
      : database_{database},
        outbox_{database},
        relay_{{test::program("skald"), "--connect", rig_.stack.endpoint(), "relay", name},
               {rig_.stack.folder() / "relay.log"}} {
    must(rig_.client.define("{saga: gate, steps: [{name: wait, signal: go}]}"));
    time_to_start(1);
  }

  void time_backlog(int rows) {
    const double cpu_before = cpu_seconds(relay_);
    const double seconds = time_to_start(rows) / 1e3;
    report(label(fmt::format("a backlog of {}", rows)), "{:.0f} rows a second, {:.1f} us of CPU a row, {:.0f} MB",
           rows / seconds, (cpu_seconds(relay_) - cpu_before) * 1e6 / rows, megabytes(relay_, "VmHWM"));
  }

  void time_latency(Duration gap) {
    std::vector<double> times;
    for (int round = 0; round < 21; ++round) {
      std::this_thread::sleep_for(gap + gap * round / 20);
      times.push_back(time_to_start(1));
    }
    report(label(fmt::format("one row after {} of quiet", format_duration(gap))), "{:.1f} ms from commit to saga",
           median(times));
  }

  void time_idling() {
    const double before = cpu_seconds(relay_);
    const Stopwatch watch;
    std::this_thread::sleep_for(std::chrono::seconds{3});
    report(label("idle"), "{:.2f}% of a core in the relay", (cpu_seconds(relay_) - before) * 100 / watch.seconds());
  }

 private:
  [[nodiscard]] std::string label(std::string_view what) const {
    return fmt::format("{}, {}", database_->dialect(), what);
  }

  // Milliseconds from the commit until the last of the sagas exists.
  double time_to_start(int rows) {
    std::string last;
    database_->transact([&](Transaction& sql) {
      for (int row = 0; row < rows; ++row) last = outbox_.start(sql, "gate", fields("order", row));
      return true;
    });
    const Stopwatch watch;
    while (!rig_.client.status(last)) {
      expect(watch.seconds() < 60, "the relay starts every saga");
      std::this_thread::sleep_for(std::chrono::microseconds{rows == 1 ? 100 : 5'000});
    }
    return watch.milliseconds();
  }

  Rig rig_;
  std::shared_ptr<Database> database_;
  Outbox outbox_;
  Process relay_;
};

void time_relays() {
  on_each_sql_database([](const std::string& name, const std::shared_ptr<Database>& database) {
    RelayRig rig{name, database};
    for (const Duration gap : {Duration{2}, Duration{100}}) rig.time_latency(gap);
    for (const int rows : {10'000, 100'000}) rig.time_backlog(rows);
    rig.time_idling();
  });
}
const Benchmark relays{"relay", time_relays};

}  // namespace
}  // namespace skald::bench
