// The three-step order saga, with each step a call through the HTTP plugin.
#include "tests/bench/bench.hpp"
#include "tests/bench/load.hpp"

namespace skald::bench {
namespace {

void time_http_calls(int delay_ms, std::size_t threads) {
  constexpr double calls_per_saga = 3;
  Rig rig;
  const auto& folder = rig.stack.folder();
  const std::string port = std::to_string(test::free_port());
  const Process service{
      {"/usr/bin/python3", test::source_folder() / "tests/bench/http_service.py", port, std::to_string(delay_ms)},
      {folder / "service.log"}};
  expect(test::eventually([&] { return test::contents_of(folder / "service.log") == "ready\n"; }), "a service starts");

  const std::string config = folder / "http.yaml";
  test::write_file(config, "services: {shop: {url: 'http://127.0.0.1:" + port + "', handlers: {noop.ok: /ok}}}");
  rig.stack.add_worker(
      {"--plugin", test::plugin("http"), "--set", "http.config=" + config, "--threads", std::to_string(threads)});
  must(rig.client.define(order_definition()));
  const Speed speed = drive(rig.stack.endpoint(), {.in_flight = threads * (delay_ms == 0 ? 16 : 2), .seconds = 6});
  report(fmt::format("a service of {} ms, {} threads", delay_ms, threads), "{:.0f} calls a second",
         speed.per_second * calls_per_saga);
}

const Benchmark http_plugin{"http-plugin", [] {
                              time_http_calls(0, 16);
                              for (const std::size_t threads : {16, 128, 1024}) time_http_calls(100, threads);
                            }};

}  // namespace
}  // namespace skald::bench
