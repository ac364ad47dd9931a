// `skald backup` and `skald restore`, on a namespace in which half of the sagas wait and half have finished.
#include "orchestrator/store/layout.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/redis_server.hpp"

namespace skald::bench {
namespace {

void fill_namespace(Rig& rig, std::size_t sagas) {
  constexpr std::size_t at_once = 1'000;
  rig.add_noop_worker();
  must(rig.client.define(order_definition()));
  must(rig.client.define("{saga: wait, steps: [{name: a, signal: go}]}"));
  const std::string input(100, 'n');
  std::vector<StartRequest> starts(at_once / 2, {.saga = "order", .input = input, .wait = until_settled});
  starts.resize(at_once, {.saga = "wait", .input = input});
  for (std::size_t started = 0; started < sagas; started += at_once) {
    for (auto& start : rig.client.start_all(starts)) must(std::move(start.summary));
  }
}

void time_command(std::string_view what, const test::Words& arguments, const std::filesystem::path& log) {
  const Stopwatch clock;
  Process command{test::joined({test::program("skald")}, arguments), {log}};
  double peak = 0;
  try {
    while (!command.wait(Duration{5})) peak = megabytes(command, "VmHWM");
  } catch (const std::logic_error&) {  // It has ended just then, and has no memory to show.
  }
  expect(command.wait(test::patience) == 0, "the command succeeds: " + test::contents_of(log));
  report(what, "{:.2f} s, and {:.0f} MB of memory", clock.seconds(), peak);
}

void time_backups() {
  for (const std::size_t sagas : {100'000, 1'000'000}) {
    const test::TemporaryFolder folder;
    const std::string file = folder / "backup";
    {
      Rig rig;
      fill_namespace(rig, sagas);
      time_command(fmt::format("backing up {} sagas", sagas), {"backup", file, "--data", rig.stack.folder() / "data"},
                   folder / "log");
    }
    report("  the file", "{} B a saga", std::filesystem::file_size(file) / sagas);
    const test::RedisServer redis;
    time_command("  restoring them", {"restore", file, "--redis", redis.url()}, folder / "log");
    Rig restored{{"--redis", redis.url()}};
    std::size_t running = 0;
    const auto stats = must(restored.client.stats());
    for (const Stats::Saga& saga : stats.sagas) running += saga.running;
    const auto finished = redis.ask("HLEN", store::Keys{"default", 0}.archive).number();
    expect(running == sagas / 2 && finished == sagas / 2, "every saga is back");
  }
}
const Benchmark backups{"backup", time_backups};

}  // namespace
}  // namespace skald::bench
