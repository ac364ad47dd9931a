// Choreography: flows of three hops, and finding one among many.
#include "events/publisher.hpp"
#include "events/tail.hpp"
#include "events/trace.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/load.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::bench {
namespace {

// A synced Redis, and one worker with the three subscribers of hops.so.
class Flows {
 public:
  explicit Flows(const test::Words& flags = {}) : worker_{command(flags), {folder_ / "log"}} {
    const auto serving = [](const events::Session& session) -> Result<bool> {
      return std::ranges::all_of(std::array{"orders", "stock", "payment"}, [&](const char* subscriber) {
        return session.ask("HLEN", session.keys.owners(subscriber)).number() == events::partitions;
      });
    };
    expect(test::eventually([&] { return visitor.read(serving) == true; }), "the worker subscribes");
    for (std::size_t partition = 0; partition < events::partitions; ++partition) cursors_.push_back({partition});
  }

  // A closed loop, as for sagas: it begins a flow as each one ends, until `enough`. It checks that each ends once.
  Speed drive(const Load& load, const std::function<bool(double seconds)>& enough) {
    std::vector<double> latencies;
    const std::size_t before = ended_;
    const Stopwatch watch;
    double seconds = 0;
    must(visitor.write([&](const events::Session& session) -> Result<> {
      for (; !enough(seconds); seconds = watch.seconds()) {  // NOLINT(bugprone-float-loop-counter)
        begin(session, load.in_flight - (began_.size() - ended_), load.input_bytes);
        collect(session, seconds >= load.warm_up_seconds ? &latencies : nullptr);
      }
      while (ended_ < began_.size()) collect(session, nullptr);
      return {};
    }));
    std::ranges::sort(latencies);
    return {ended_ - before, static_cast<double>(latencies.size()) / (seconds - load.warm_up_seconds),
            latencies.at(latencies.size() / 2), latencies.at(latencies.size() * 99 / 100)};
  }
  Speed drive(const Load& load) {
    return drive(load, [&](double seconds) { return seconds >= load.warm_up_seconds + load.seconds; });
  }

  [[nodiscard]] std::size_t begun() const { return began_.size(); }
  [[nodiscard]] const Process& worker() const { return worker_; }

  test::RedisServer redis;
  events::Visitor visitor{{must(redis::Address::parse(redis.url()))}};

 private:
  [[nodiscard]] test::Words command(test::Words flags) const {
    const std::string hops = test::build_folder() / "tests/plugins/hops.so";
    flags.insert(flags.begin(), {test::program("skald-worker"), "--redis", redis.url(), "--plugin", hops});
    return flags;
  }

  void begin(const events::Session& session, std::size_t count, std::size_t input_bytes) {
    if (count == 0) return;
    const std::string data = encode(fields("pad", std::string(input_bytes, 'x')));
    std::vector<std::string> names(count);
    std::vector<events::Event> batch;
    batch.reserve(count);
    for (std::string& name : names) {
      name = std::to_string(began_.size());
      began_.push_back(clock_.milliseconds());
      batch.push_back({.type = "order.placed", .flow = name, .id = "1", .data = Value::trusted(data)});
    }
    must(events::publish(session, batch));
  }

  void collect(const events::Session& session, std::vector<double>* latencies) {
    const events::Page page = events::read_logs(session, cursors_, appetite_, Duration{4'000});
    expect(!page.parts.empty(), "flows go on");
    const double now = clock_.milliseconds();
    for (const events::Page::Part& part : page.parts) {
      cursors_[part.from.partition].after = part.entries.back().id;
      for (const events::LogEntry& entry : part.entries) {
        for (std::string_view rest = entry.records; !rest.empty();) end(events::Record::skip(rest), now, latencies);
      }
    }
  }

  void end(std::string_view record, double now, std::vector<double>* latencies) {
    if (events::Record::type_for({}, record) != "order.paid") return;
    const events::Event event = events::Record::read(record).event;
    const double began = std::exchange(began_.at(redis::number_in(event.flow)), -1);
    if (began < 0 || event.hops != 3) throw std::runtime_error{"a flow ended twice, or after the wrong number of hops"};
    ++ended_;
    if (latencies != nullptr) latencies->push_back(now - began);
  }

  test::TemporaryFolder folder_;
  Process worker_;
  Stopwatch clock_;
  std::vector<double> began_;  // By flow; negative once it has ended.
  std::size_t ended_ = 0;
  std::vector<events::Cursor> cursors_;
  events::Appetite appetite_;
};

void compare_styles() {
  std::vector<double> sagas, flows, p99, redis_cpu;
  for (int round = 0; round < 3; ++round) {
    {
      Rig rig;
      rig.add_noop_worker();
      must(rig.client.define(order_definition()));
      sagas.push_back(drive(rig.stack.endpoint(), {}).per_second);
    }
    Flows rig;
    const Speed speed = rig.drive({});
    flows.push_back(speed.per_second);
    p99.push_back(speed.p99_ms);
    const redis::Reply cpu = rig.redis.ask("INFO", "cpu");
    const double seconds =
        std::stod(std::string{cpu.info("used_cpu_sys")}) + std::stod(std::string{cpu.info("used_cpu_user")});
    redis_cpu.push_back(seconds * 1e6 / static_cast<double>(speed.finished));
  }
  report("three-hop flows a second", "{:.0f}, against {:.0f} sagas: {:.2f} of orchestration", median(flows),
         median(sagas), median(flows) / median(sagas));
  report("99th percentile", "{:.1f} ms", median(p99));
  report("Redis", "{:.1f} us of CPU a flow", median(redis_cpu));
  report("one flow at a time: the median", "{:.2f} ms", Flows{}.drive({.in_flight = 1}).p50_ms);
}
const Benchmark choreography{"events", compare_styles};

void time_traces() {
  Flows rig;
  for (const std::size_t flows : {100'000, 1'000'000}) {
    rig.drive({.warm_up_seconds = 0}, [&](double /*seconds*/) { return rig.begun() >= flows; });
    std::vector<double> times;
    for (std::size_t flow = 0; flow < flows; flow += flows / 20) {
      const Stopwatch watch;
      const auto traced =
          must(rig.visitor.read([&](const auto& session) { return trace(session, std::to_string(flow)); }));
      times.push_back(watch.milliseconds());
      expect(traced.events.size() == 4 && traced.state == events::Trace::State::ended, "the trace is whole");
    }
    report(fmt::format("among {} flows", flows), "a trace in {:.1f} ms; {} B of Redis's memory a flow", median(times),
           rig.redis.used_memory() / rig.begun());
  }
}
const Benchmark traces{"events-trace", time_traces};

void watch_memory() {
  Flows rig{{"--retention", "1s"}};
  for (int stage = 0; stage < 3; ++stage) {
    rig.drive({.seconds = 4});
    report(fmt::format("after {} flows, with a retention of 1s", rig.begun()), "Redis {} MB, the worker {:.0f} MB",
           rig.redis.used_memory() / limits::mib, megabytes(rig.worker(), "VmRSS"));
  }
}
const Benchmark levelling{"events-memory", watch_memory};

}  // namespace
}  // namespace skald::bench
