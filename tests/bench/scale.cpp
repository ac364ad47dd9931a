// Each feature at one size and at ten times that, through the C++ client.
#include <numeric>

#include "common/redis.hpp"
#include "tests/bench/bench.hpp"

namespace skald::bench {
namespace {

struct Basket {
  std::vector<int> items;
  std::string customer = "c-1";  // Behind the list, where it is costly to reach.
  SKALD_FIELDS(items, customer)
};

double milliseconds_to_settle(Rig& rig, const StartRequest& request, SagaState ending) {
  std::vector<double> took;
  for (int round = 0; round < 5; ++round) {
    const Stopwatch clock;
    expect(must(rig.client.start(request)).state == ending, "the saga ends as it should");
    took.push_back(clock.milliseconds());
  }
  return median(took);
}

// Says how long it took, in seconds.
double start_many(Rig& rig, std::size_t count, const StartRequest& request, SagaState state) {
  const Stopwatch clock;
  std::size_t collected = 0;
  const auto collect = [&](Duration patience) {
    for (; auto started = rig.client.collect(patience); ++collected) {
      expect(must(std::move(started->summary)).state == state, "each saga is as it should be");
    }
  };
  for (std::size_t number = 1; number <= count; ++number) {
    rig.client.submit(request);
    if (number % 1024 == 0) collect({});
  }
  collect(until_settled);
  expect(collected == count, "each start is answered");
  return clock.seconds();
}

void time_each() {
  Rig rig;
  rig.add_noop_worker();
  must(rig.client.define(R"(
saga: basket
steps:
  - name: reserve
    action: noop.ok
    compensation: noop.ok
    each: ${input.items}
    input: {item: "${item}", customer: "${input.customer}"}
  - {name: pay, action: noop.fail, pivot: true}
)"));
  for (const std::size_t count : {1'000, 10'000}) {
    Basket basket{std::vector<int>(count)};
    std::iota(basket.items.begin(), basket.items.end(), 0);
    const StartRequest start{.saga = "basket", .input = basket, .wait = until_settled};
    report(fmt::format("{} items, done and undone", count), "{:.1f} ms",
           milliseconds_to_settle(rig, start, SagaState::compensated));
  }
}
const Benchmark each{"each", time_each};

void time_steps() {
  Rig rig;
  rig.add_noop_worker();
  for (const bool side_by_side : {false, true}) {
    for (const int count : {100, 1'000}) {
      std::string source = "saga: long\nsteps:\n";
      for (int step = 0; step < count; ++step) {
        source += fmt::format("  - {{name: s{}, action: noop.ok, compensation: noop.ok{}}}\n", step,
                              side_by_side ? ", after: []" : "");
      }
      must(rig.client.define(source));
      report(fmt::format("{} steps {}", count, side_by_side ? "side by side" : "in sequence"), "{:.1f} ms",
             milliseconds_to_settle(rig, {.saga = "long", .wait = until_settled}, SagaState::completed));
    }
  }
}
const Benchmark steps{"steps", time_steps};

void time_locks() {
  for (const std::size_t count : {1'000, 10'000}) {
    Rig rig;
    rig.add_noop_worker();
    must(rig.client.define("{saga: turn, lock: one, steps: [{name: a, action: noop.ok, read_only: true}]}"));
    report(fmt::format("{} one-step sagas on one lock", count), "{:.2f} s",
           start_many(rig, count, {.saga = "turn", .wait = until_settled}, SagaState::completed));
  }
}
const Benchmark locks{"locks", time_locks};

double milliseconds_to_list(Rig& rig, const ListRequest& request, std::size_t expected) {
  const Stopwatch clock;
  expect(must(rig.client.list(request)).sagas.size() == expected, "the page is as long as it should be");
  return clock.milliseconds();
}

void time_waiting() {
  for (const std::size_t count : {100'000, 1'000'000}) {
    Rig rig;
    must(rig.client.define(
        "{saga: wait, steps: [{name: a, signal: go, timeout: 1d}, {name: b, action: x, pivot: true}]}"));
    start_many(rig, count, {.saga = "wait", .input = std::string(100, 'n')}, SagaState::running);
    report(fmt::format("{} waiting sagas", count), "{:.0f} MB", megabytes(rig.stack.orchestrator(), "VmHWM"));
    report("  a filter that matches none", "{:.1f} ms", milliseconds_to_list(rig, {.state = SagaState::stuck}, 0));
    const Stopwatch clock;
    rig.stack.restart_orchestrator();
    expect(must(rig.client.stats()).sagas.at(0).running == count, "every saga is back");
    report("  served again after kill -9, Redis too", "{:.1f} s", clock.seconds());
  }
}
const Benchmark waiting{"waiting", time_waiting};

void time_archive() {
  for (const std::size_t count : {100'000, 1'000'000}) {
    Rig rig;
    rig.add_noop_worker();
    must(rig.client.define(order_definition()));
    redis::Connection redis{{.socket = rig.stack.folder() / "data/redis.sock"}, {}};
    const auto used = [&] { return redis.ask(redis::Command{"INFO", "memory"}).info_number("used_memory"); };
    const std::uint64_t empty = used();
    const StartRequest start{.saga = "order", .input = std::string(100, 'n'), .wait = until_settled};
    const double seconds = start_many(rig, count, start, SagaState::completed);
    report(fmt::format("{} finished sagas", count), "{:.0f} a second through the C++ client",
           static_cast<double>(count) / seconds);
    report("  in Redis, with 100 B of input", "{} B each", (used() - empty) / count);
    report("  a page of 100", "{:.1f} ms", milliseconds_to_list(rig, {}, 100));
    report("  a filter that matches none", "{:.1f} ms",
           milliseconds_to_list(rig, {.state = SagaState::compensated}, 0));
  }
}
const Benchmark archive{"archive", time_archive};

}  // namespace
}  // namespace skald::bench
