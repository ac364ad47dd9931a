// Handlers that do what a test tells them to.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <skald/plugin.hpp>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;
using skald::Command;

struct Item {
  std::string sku;
  int count;
  SKALD_FIELDS(sku, count)
};

// With a `gate`, adds a character to the file GATE.runs, then waits until the file GATE.open exists.
template <typename Meanwhile>
bool pass_gate(const std::optional<std::string>& gate, Meanwhile go_on) {
  if (!gate) return true;
  std::ofstream{*gate + ".runs", std::ios::app} << '.';
  while (!std::filesystem::exists(*gate + ".open")) {
    if (!go_on()) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

std::optional<std::string> gate_of(const Command& command) {
  return command.input()["gate"].as<std::optional<std::string>>();
}

// NOLINTNEXTLINE(misc-no-recursion)
int overflow(int depth) {
  const volatile int frame = depth;
  return frame < 0 ? 0 : overflow(depth + 1) + frame;
}

void crash(std::string_view how) {
  if (how == "segfault") std::raise(SIGSEGV);
  if (how == "abort") std::abort();
  if (how == "exit") std::exit(0);
  if (how == "_exit") ::_exit(0);
  if (how == "kill") std::raise(SIGKILL);
  if (how == "overflow") overflow(0);
}

// Quick, slow, refusing or fatal, by its input.
skald::Outcome work(const Command& command) {
  pass_gate(gate_of(command), [] { return true; });
  crash(command.input()["crash"].as<std::optional<std::string>>().value_or(""));
  return command.input()["refuse"].is_nil() ? skald::ok(::getpid()) : skald::failed("no");
}

// Answers with its number and its thread. It must be very brief, or it would not share a batch.
skald::Outcome locate(int number, const Command& command) {
  if (!command.input().is_nil()) pass_gate(gate_of(command), [] { return true; });
  return skald::ok(std::array{number, ::gettid()});
}

skald::Outcome obey(const Command& command) {
  const bool extending = !command.input()["extend"].is_nil();
  const bool passed = pass_gate(gate_of(command), [&] {
    if (extending) command.extend();
    return !command.should_stop();
  });
  return passed ? skald::ok() : skald::error("stopped");
}

skald::Outcome describe(const Command& command) {
  return skald::ok(skald::fields("saga", command.saga(), "id", command.id(), "step", command.step(), "handler",
                                 command.handler(), "key", command.key(), "action_key", command.action_key(), "attempt",
                                 command.attempt(), "timeout_ms", command.timeout().count(), "compensation",
                                 command.phase() == skald::Phase::compensation, "result", command.result<Item>(),
                                 "cause", command.cause(), "trace", command.meta("trace")));
}

skald::Outcome defer(const Command& command) {
  std::thread{[later = command.later(), gate = gate_of(command)] {
    later.extend();
    pass_gate(gate, [] { return true; });
    later.answer(skald::ok("at last"));
  }}.detach();
  return skald::pending();
}

}  // namespace

SKALD_PLUGIN(registry) {
  if (std::filesystem::exists(registry.setting("unless", ""))) throw std::runtime_error{"the database is down"};
  crash(registry.setting("crash", ""));
  const auto settings = skald::encode(
      skald::fields("name", registry.setting("name", "nobody"), "port", registry.setting<std::uint16_t>("port", 80),
                    "ratio", registry.setting<double>("ratio", 0.5), "loud", registry.setting<bool>("loud", false),
                    "pause", registry.setting<std::chrono::milliseconds>("pause", 0ms).count()));
  registry.handle("settings", [settings](const Command&) { return skald::ok(skald::Data{settings}); });
}

SKALD_PLUGIN(registry) {
  registry.handle("work", work);
  registry.handle("other", work);
  for (const int number : {1, 2, 3})
    registry.handle("locate." + std::to_string(number), std::bind_front(locate, number));
  registry.handle("obey", obey);
  registry.handle("describe", describe);
  registry.handle("defer", defer);
  registry.handle("echo", [](const Command& command) { return skald::ok(command.input()); });
  registry.handle("typed", [](const Command& command) { return skald::ok(command.input<std::vector<Item>>()); });
  registry.handle("throw", [](const Command& command) -> skald::Outcome {
    if (command.input().is_nil()) throw 42;
    throw std::runtime_error{command.input<std::string>()};
  });
  registry.handle("large",
                  [](const Command& command) { return skald::ok(std::string(command.input<std::size_t>(), 'x')); });
  registry.handle("finish", [registry](const Command& command) {
    registry.later(command.input<std::string>()).answer(skald::failed("declined"));
    return skald::ok();
  });
}
