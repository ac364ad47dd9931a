// The order saga through the Python and Node packages: each worker with empty handlers, and each client.
#include "tests/bench/packages.hpp"

#include <sstream>

#include "tests/bench/load.hpp"

namespace skald::bench {
namespace {

void time_package_worker(const std::string& style, int concurrency) {
  Rig rig;
  must(rig.client.define(order_definition()));
  const Process worker{package_command("worker", style, std::to_string(concurrency)), {{}, package_environment(rig)}};
  const Speed speed = drive(rig.stack.endpoint(), {});
  report(fmt::format("{} worker, concurrency {}", style, concurrency),
         "{:.0f} sagas a second, {:.0f} us of CPU a saga, {:.0f} MB", speed.per_second,
         cpu_seconds(worker) * 1e6 / static_cast<double>(speed.finished), megabytes(worker, "VmHWM"));
}

void time_package_client(const std::string& style, int in_flight) {
  Rig rig;
  rig.add_noop_worker();
  must(rig.client.define(order_definition()));
  const auto [status, output] =
      test::run(package_command("client", style, std::to_string(in_flight)), package_environment(rig));
  double per_second = 0, cpu = 0;
  expect(status == 0 && std::istringstream{output} >> per_second >> cpu, "the client's sagas complete: " + output);
  report(fmt::format("{} client, {} in flight", style, in_flight), "{:.0f} sagas a second, {:.0f} us of CPU a saga",
         per_second, cpu * 1e6);
}

void time_package(const test::Words& styles) {
  for (const std::string& style : styles) {
    for (const int concurrency : {16, 256}) time_package_worker(style, concurrency);
    for (const int in_flight : {1024, 10'240}) time_package_client(style, in_flight);
  }
}

const Benchmark python_package{"python", [] { time_package({"threads", "asyncio"}); }};
const Benchmark node_package{"node", [] { time_package({"node"}); }};

}  // namespace

test::Words package_command(const std::string& role, const std::string& style, const std::string& argument) {
  const auto script = test::source_folder() / "tests/bench" / (style == "node" ? "package.mjs" : "package.py");
  return {style == "node" ? "node" : "/usr/bin/python3", script, role, style, argument};
}

test::Words package_environment(const Rig& rig) {
  return {"SKALD_CONNECT=" + rig.stack.endpoint(), "PYTHONPATH=" + (test::source_folder() / "client/python").string()};
}

}  // namespace skald::bench
