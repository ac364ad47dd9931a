// `skald dev`: everything in the foreground, following the files as they are saved.
#include <csignal>
#include <fstream>

#include "cli/command.hpp"
#include "cli/launch/launcher.hpp"
#include "cli/launch/reloader.hpp"
#include "cli/pages.hpp"
#include "cli/words.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "common/wakeup.hpp"

namespace skald::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 100ms;
constexpr std::size_t endings_per_look = 10;

void print_line(std::string_view source, std::string_view text, Tint tint = Tint::plain) {
  const Terminal terminal = Terminal::of(stdout);
  const std::string margin = fmt::format("{} {:12} |", timestamp(wall_clock()).substr(11, 8), source);
  fmt::print("{} {}\n", terminal.paint(margin, Tint::faint), terminal.paint(printable(text), tint));
  std::fflush(stdout);
}

// The programs then die with us.
void let_interrupts_kill() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
}

// The logs of several programs, as one.
class Logs {
 public:
  void follow(const std::string& name, const std::filesystem::path& file) { tails_[name] = {std::ifstream{file}}; }

  void print_news() {
    for (auto& [name, tail] : tails_) {
      for (std::string part; std::getline(tail.file, part);) {
        tail.line += part;
        if (!tail.file.eof()) print_entry(name, std::exchange(tail.line, {}));
      }
      tail.file.clear();
    }
  }

 private:
  struct Tail {
    std::ifstream file;
    std::string line;  // As far as it has been written.
  };

  // Our own programs begin a line with the time and a level.
  static void print_entry(std::string_view name, std::string_view line) {
    constexpr std::size_t level_at = 25;
    constexpr std::size_t message_at = 33;
    if (line.size() < message_at || line[10] != 'T' || line[level_at - 2] != 'Z') return print_line(name, line);
    const std::string_view level = line.substr(level_at, line.find(' ', level_at) - level_at);
    print_line(name, line.substr(level == "info" ? message_at : level_at), tint_of(level));
  }

  std::map<std::string, Tail> tails_;
};

struct Plan {
  Words paths, plugins, settings, commands;
  std::string example;
  std::string data = "skald-data";
  std::string listen{default_endpoint};
  std::string http = "127.0.0.1:7401";
  std::size_t workers = 1;

  [[nodiscard]] Words worker_flags() const {
    Words flags = example.empty() ? Words{} : example_flags(plugins_of(example), data);
    for (const std::string& plugin : plugins) flags.insert(flags.end(), {"--plugin", plugin});
    for (const std::string& setting : settings) flags.insert(flags.end(), {"--set", setting});
    return flags;
  }
};

class Workbench {
 public:
  explicit Workbench(Plan plan) : plan_{std::move(plan)} {
    if (plan_.example.empty()) return;
    for (const std::string& name : plugins_of(plan_.example)) plugins_.push_back(plugin_file(name));
  }

  Result<> run() {
    Result<> ran = launcher_.start_orchestrator({"--http", plan_.http, "--log-level", "info"}).and_then([&] {
      logs_.follow(orchestrator_name, launcher_.programs().log_of(orchestrator_name));
      return launcher_.connect(1s).and_then([&](Client client) { return serve(client); });
    });
    if (stopping_) print_line("dev", "stopping; Ctrl-C again kills");
    let_interrupts_kill();
    launcher_.stop_in_order(launcher_.started());
    logs_.print_news();
    return stopping_ ? Result<>{} : ran;
  }

 private:
  bool interrupted() { return stopping_ = stopping_ || signals_.take(); }

  Result<> serve(Client& client) {
    Reloader reloader{plan_.paths, client, [](const std::string& news, Tint tint) { print_line("dev", news, tint); }};
    auto changes = client.subscribe();
    if (!changes) return pass_on(changes);
    for (int look = 0; look < 2; ++look) {
      reloader.look();
      builds_.among(plugins_);
    }
    if (auto started = start_workers(); !started) return started;
    for (const std::string& command : plan_.commands) launcher_.start_command(command);
    follow(command_prefix);
    logs_.print_news();
    greet();
    while (!interrupted()) {
      const bool serving = launcher_.programs().running(orchestrator_name).has_value();
      if (!serving) return refuse(Code::conflict, "the orchestrator has ended");
      reloader.look();
      if (!builds_.among(plugins_).empty()) restart_workers();
      print_endings(*changes);
      logs_.print_news();
      notice_deaths();
      wait_readable({signals_.descriptor()}, look_interval);
    }
    return {};
  }

  void follow(std::string_view prefix) {
    for (const std::string& name : ours(prefix)) logs_.follow(name, launcher_.programs().log_of(name));
  }

  [[nodiscard]] Words ours(std::string_view prefix) const {
    Words names = launcher_.started();
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
    return names;
  }

  Result<> start_workers() {
    if (plugins_.empty()) return {};
    return launcher_.start_workers(plan_.workers, plan_.worker_flags()).transform([&] { follow(worker_prefix); });
  }

  void restart_workers() {
    print_line("dev", "a plugin has changed, so the workers start again");
    launcher_.stop(ours(worker_prefix), SIGTERM);
    logs_.print_news();
    if (const auto started = start_workers(); !started) print_line("dev", started.error().message, Tint::bad);
  }

  void notice_deaths() {
    for (const std::string& name : Words{launcher_.started()}) {
      if (name == orchestrator_name || launcher_.programs().running(name)) continue;
      launcher_.stop({name}, SIGTERM);
      logs_.print_news();
      print_line("dev", name + " has ended", Tint::bad);
    }
  }

  // Under load most are only counted, and the bound keeps the other duties going.
  static void print_endings(Subscription& changes) {
    std::size_t endings = 0;
    for (std::size_t taken = 0; taken < 1'000 * endings_per_look; ++taken) {
      const auto change = changes.next(0ms).value_or(std::nullopt);
      if (!change) break;
      if (!change->settled() || ++endings > endings_per_look) continue;
      const std::string_view state = saga_states.of(change->state);
      print_line("sagas",
                 fmt::format("{} {} is {}{}{}", change->saga, change->id, state, change->cause ? ": " : "",
                             change->cause ? note_on(*change) : ""),
                 tint_of(state));
    }
    if (endings > endings_per_look) print_line("sagas", fmt::format("and {} more", endings - endings_per_look));
  }

  // The orchestrator's start-up line has the address, with the port that it really got.
  void greet() const {
    const std::string log = read_file(launcher_.programs().log_of(orchestrator_name), limits::mib).value_or("");
    if (const std::size_t at = log.find("http://"); at != std::string::npos) {
      print_line("dev", "the dashboard is at " + log.substr(at, log.find(';', at) - at), Tint::bold);
    }
    if (plugins_.empty() && plan_.commands.empty()) {
      print_line("dev", "no worker runs: give --plugin or --run, or start your own", Tint::warning);
    }
    print_line("dev", fmt::format("ready at {}; Ctrl-C stops it all", launcher_.endpoint()), Tint::bold);
  }

  Plan plan_;
  Words plugins_ = plan_.plugins;
  StopSignals signals_;
  bool stopping_ = false;
  Saves builds_;
  Logs logs_;
  // Whatever is saved gets defined, so the user's variables must not lead to a real system.
  Launcher launcher_{{.data = plan_.data,
                      .listen = plan_.listen,
                      .environment = {"SKALD_REDIS=", "SKALD_CONFIG=", "SKALD_SAGAS=", "SKALD_LOG_FORMAT=text"},
                      .interrupted = [this] { return interrupted(); }}};
};

class Dev final : public Subcommand {
  void declare(Flags& flags) override {
    flags.texts("[PATH]", plan_.paths, "A definition, or a folder of YAML ones (default: this folder)");
    flags.texts("--plugin FILE", plan_.plugins, "For the workers, which start again when it is rebuilt; repeatable");
    flags.texts("--set PLUGIN.NAME=VALUE", plan_.settings, "A plugin's setting; repeatable");
    flags.number("--workers N", plan_.workers, 1, 64, "How many run the plugins");
    flags.texts("--run COMMAND", plan_.commands, "A worker of your own, run by sh with SKALD_CONNECT; repeatable");
    flags.text("--example FOLDER", plan_.example, "The definitions and plugins of an example, such as examples/shop");
    flags.text("--data DIR", plan_.data, "For the private Redis and the logs");
    flags.text("--listen ENDPOINT", plan_.listen, "Where clients and workers connect");
    flags.text("--http ADDRESS", plan_.http, "Of the dashboard and the HTTP API");
  }

  Result<> run(Context& context) override {
    if (context.output.json()) throw UsageError{"dev has no JSON output"};
    if (!plan_.example.empty()) plan_.paths.push_back(plan_.example);
    if (plan_.paths.empty()) plan_.paths = {"."};
    for (const std::string& path : plan_.paths) {
      if (!std::filesystem::exists(path)) return refuse(Code::not_found, "there is no file or folder {}", quote(path));
    }
    return Workbench{plan_}.run();
  }

  Plan plan_;
};

}  // namespace

Listing dev_command() {
  return {"dev", "Run everything, and reload definitions as they are saved", std::make_shared<Dev>()};
}

}  // namespace skald::cli
