// Handlers that do nothing, for load tests.
#include <thread>

#include <skald/plugin.hpp>

SKALD_PLUGIN(registry) {
  registry.handle("noop.ok", [](const skald::Command&) { return skald::ok(skald::fields("done", true)); });
  registry.handle("noop.fail", [](const skald::Command&) { return skald::failed("noop.fail"); });
  registry.handle("noop.sleep", [](const skald::Command& command) {
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>{command.input()["ms"].as<double>()});
    return skald::ok();
  });
}
