#include "cli/launch/launcher.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "cli/output.hpp"
#include "cli/system.hpp"
#include "common/file.hpp"
#include "common/flags_file.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration time_to_get_ready = 30s;
constexpr Duration time_to_answer = 100ms;

std::string text_in(const fs::path& file) { return read_file(file, 64 * limits::mib).value_or(""); }

// One can listen at tcp://*:7400, but not connect to it.
std::string reachable(const std::string& endpoint) {
  constexpr std::string_view everywhere = "tcp://*:";
  return endpoint.starts_with(everywhere) ? "tcp://127.0.0.1:" + endpoint.substr(everywhere.size()) : endpoint;
}

std::string flag_among(const Words& flags, const std::string& name, std::string otherwise) {
  const std::string joined = name + '=';
  for (std::size_t place = 0; place < flags.size(); ++place) {
    if (place > 0 && flags[place - 1] == name) otherwise = flags[place];
    if (flags[place].starts_with(joined)) otherwise = flags[place].substr(joined.size());
  }
  return otherwise;
}

// The key file that an orchestrator with these flags will use. A fault in the config file is its own to report.
std::string listen_key_among(const Words& flags) {
  std::string key = flag_among(flags, "--listen-key", variable("SKALD_LISTEN_KEY"));
  const std::string config = flag_among(flags, "--config", variable("SKALD_CONFIG"));
  if (!key.empty() || config.empty()) return key;
  const Words values = read_settings(config, "orchestrator").value_or(Settings{})["listen-key"].values;
  return values.empty() ? "" : values.front();
}

Words command_for(std::string_view program, Words flags) {
  flags.insert(flags.begin(), program_folder() / program);
  return flags;
}

}  // namespace

Launcher::Launcher(Options options) : options_{std::move(options)}, programs_{absolute(options_.data) / "run"} {}

Launcher::~Launcher() { stop_in_order(started_); }

std::string Launcher::endpoint() const {
  const bool recorded = programs_.running(orchestrator_name).has_value();
  return reachable(recorded ? text_in(programs_.folder() / "endpoint") : options_.listen);
}

Result<Client> Launcher::connect_to(const std::string& endpoint, Duration patience) const {
  return Client::connect({endpoint, patience, patience, {}, listen_key_, listen_key_});
}

Result<> Launcher::start_orchestrator(const Words& flags) {
  const Descriptor turn = programs_.take_turn();
  if (const auto process = programs_.running(orchestrator_name)) {
    return refuse(Code::conflict, "the orchestrator is running already (pid {})", *process);
  }
  const std::string listen = flag_among(flags, "--listen", options_.listen);
  listen_key_ = listen_key_among(flags);
  // Keys that are meant for another system would keep our workers out of this one.
  if (listen_key_.empty())
    options_.environment.insert(options_.environment.end(), {"SKALD_KEY=", "SKALD_ORCHESTRATOR_KEY="});
  auto client = connect_to(reachable(listen), time_to_answer);
  if (!client) return pass_on(client);
  // Its answers would pass for those of ours.
  if (client->health() || client->contacted()) {
    return refuse(Code::conflict, "another orchestrator is listening at {}", listen);
  }
  std::ofstream{programs_.folder() / "endpoint"} << listen;
  launch(orchestrator_name, command_for("skald-orchestrator", flags),
         {"SKALD_LISTEN=" + listen, "SKALD_DATA=" + options_.data.string()});
  return await(orchestrator_name, [&] { return client->ping().has_value(); });
}

Result<> Launcher::start_workers(std::size_t count, const Words& flags, const std::string& endpoint) {
  const Descriptor turn = programs_.take_turn();
  Words environment{"SKALD_CONNECT=" + (endpoint.empty() ? this->endpoint() : endpoint)};
  // Only its log tells that a worker is ready.
  if (variable("SKALD_LOG_LEVEL") != "debug") environment.emplace_back("SKALD_LOG_LEVEL=info");
  Words names(count);
  for (std::string& name : names)
    name = launch(free_name(worker_prefix), command_for("skald-worker", flags), environment);
  for (const std::string& name : names) {
    const auto working = [&] { return text_in(programs_.log_of(name)).contains(options_.worker_is_ready); };
    if (auto ready = await(name, working); !ready) return ready;
  }
  return {};
}

void Launcher::start_command(const std::string& command) {
  const Descriptor turn = programs_.take_turn();
  launch(free_name(command_prefix), {"/bin/sh", "-c", command}, {"SKALD_CONNECT=" + endpoint()});
}

std::string Launcher::free_name(std::string_view prefix) const {
  for (std::size_t number = 1;; ++number) {
    std::string name = fmt::format("{}{}", prefix, number);
    if (!programs_.running(name) && !std::ranges::contains(started_, name)) return name;
  }
}

std::string Launcher::launch(const std::string& name, const Words& command, Words environment) {
  environment.append_range(options_.environment);
  programs_.launch(name, command, environment, options_.lifetime);
  return started_.emplace_back(name);
}

Result<> Launcher::await(const std::string& name, const std::function<bool()>& ready) {
  for (const auto give_up = std::chrono::steady_clock::now() + time_to_get_ready;; std::this_thread::sleep_for(10ms)) {
    const bool is_ready = ready();
    const auto process = programs_.running(name);
    if (options_.interrupted()) return refuse(Code::conflict, "interrupted");
    if (process && is_ready) {
      options_.tell(fmt::format("{} is ready (pid {}, log {})", name, *process, programs_.log_of(name).string()));
      return {};
    }
    if (!process || std::chrono::steady_clock::now() > give_up) {
      return std::unexpected{failure_of(name, "did not become ready")};
    }
  }
}

Result<> Launcher::check_alive() const {
  for (const std::string& name : started_) {
    if (!programs_.running(name)) return std::unexpected{failure_of(name, "has ended")};
  }
  return {};
}

Error Launcher::failure_of(const std::string& name, std::string_view what) const {
  const std::string log = text_in(programs_.log_of(name));
  constexpr std::size_t shown_bytes = 4 * limits::kib;
  const std::size_t from = log.size() > shown_bytes ? log.find('\n', log.size() - shown_bytes) + 1 : 0;
  std::fflush(stdout);
  fmt::print(stderr, "{}", printable_lines(log.substr(from)));
  return {Code::conflict, fmt::format("{} {}; that is the end of its log", name, what)};
}

void Launcher::stop(const Words& names, int signal) {
  for (const std::string& name : names) {
    if (programs_.running(name)) options_.tell("stopping " + name);
  }
  programs_.stop(names, signal);
  std::erase_if(started_, [&](const std::string& name) { return std::ranges::contains(names, name); });
}

void Launcher::stop_in_order(Words names) {
  const bool with_orchestrator = std::erase(names, orchestrator_name) > 0;
  stop(names, SIGTERM);
  if (with_orchestrator) stop({orchestrator_name}, SIGTERM);
}

fs::path plugin_file(const std::string& name) {
  const fs::path prefix = program_folder().parent_path();
  const fs::path installed = prefix / "lib/skald/plugins" / (name + ".so");
  return exists(installed) ? installed : prefix / "plugins" / (name + ".so");
}

Words example_flags(const Words& plugins, const fs::path& data) {
  Words flags;
  for (const std::string& name : plugins) {
    flags.insert(flags.end(), {"--plugin", plugin_file(name), "--set",
                               fmt::format("{}.database={}.db", name, (data / name).string())});
  }
  return flags;
}

Words plugins_of(const fs::path& example) {
  Words plugins;
  for (const fs::path& source : fs::directory_iterator{example}) {
    if (source.extension() == ".cpp" && text_in(source).contains("SKALD_PLUGIN")) {
      plugins.push_back(source.stem());
    }
  }
  return plugins;
}

}  // namespace skald::cli
