// The three-step order saga, on Skald and on the bare loop in turn.
#include <thread>

#include "tests/bench/bench.hpp"
#include "tests/bench/load.hpp"

namespace skald::bench {
namespace {

Speed on_the_bare_loop(const Load& load) {
  const test::TemporaryFolder folder;
  const std::string self = program_folder() / "skald-bench";
  const std::string endpoint = fmt::format("tcp://127.0.0.1:{}", test::free_port());
  const Process relay{{self, "--bare-relay", endpoint, folder / "data", load.ending}, {folder / "log"}};
  const Process worker{{self, "--bare-worker", endpoint}};
  expect(test::eventually([&] { return test::contents_of(folder / "log") == "ready\n"; }), "the bare loop starts");
  return drive(endpoint, load);
}

void compare(const Load& load) {
  constexpr int rounds = 3;
  const bool one_at_a_time = load.in_flight == 1;
  std::vector<double> bare, skald, p99, cpu, peak;
  for (int round = 0; round < rounds; ++round) {
    const Speed yardstick = on_the_bare_loop(load);
    Rig rig;
    rig.add_noop_worker();
    must(rig.client.define(order_definition(load.ending == "compensated")));
    const Speed speed = drive(rig.stack.endpoint(), load);
    bare.push_back(one_at_a_time ? yardstick.p50_ms : yardstick.per_second);
    skald.push_back(one_at_a_time ? speed.p50_ms : speed.per_second);
    p99.push_back(speed.p99_ms);
    cpu.push_back(cpu_seconds(rig.stack.orchestrator()) * 1e6 / static_cast<double>(speed.finished));
    peak.push_back(megabytes(rig.stack.orchestrator(), "VmHWM"));
  }
  const int decimals = one_at_a_time ? 2 : 0;
  report(one_at_a_time ? "median milliseconds" : "sagas a second", "{:.{}f}, against {:.{}f}: {:.2f} of the bare loop",
         median(skald), decimals, median(bare), decimals, median(skald) / median(bare));
  report("99th percentile", "{:.1f} ms", median(p99));
  report("orchestrator", "{:.1f} us of CPU a saga, {:.0f} MB at its peak", median(cpu), median(peak));
}

const Benchmark throughput{"throughput", [] { compare({}); }};
const Benchmark rollback{"rollback", [] { compare({.ending = "compensated"}); }};
const Benchmark unbatched{"unbatched", [] { compare({.batched = false}); }};
const Benchmark latency{"latency", [] { compare({.in_flight = 1, .batched = false}); }};

void time_payloads() {
  for (const std::size_t kib : {1, 10, 100, 1000, 4000}) {
    Rig rig{{"--retention", "1s"}};
    rig.add_noop_worker();
    must(rig.client.define(order_definition()));
    const Speed speed = drive(rig.stack.endpoint(), {.in_flight = 4096 / kib + 3, .input_bytes = kib * limits::kib});
    report(fmt::format("inputs of {} KiB", kib), "{:.0f} sagas a second, {:.0f} MiB of input a second",
           speed.per_second, speed.per_second * static_cast<double>(kib) / 1024);
  }
}
const Benchmark payloads{"payloads", time_payloads};

void time_idling() {
  constexpr std::chrono::seconds length{10};
  Rig rig;
  const Process& worker = rig.stack.add_worker({"--plugin", test::plugin("noop")});
  const Process& orchestrator = rig.stack.orchestrator();
  const double before = cpu_seconds(orchestrator), worker_before = cpu_seconds(worker);
  std::this_thread::sleep_for(length);
  report("orchestrator", "{:.2f}% of a core, {:.1f} MB", (cpu_seconds(orchestrator) - before) * 100 / length.count(),
         megabytes(orchestrator, "VmRSS"));
  report("worker", "{:.2f}% of a core", (cpu_seconds(worker) - worker_before) * 100 / length.count());
}
const Benchmark idle{"idle", time_idling};

}  // namespace
}  // namespace skald::bench
