#include "tests/integration/servers.hpp"

#include <catch2/catch.hpp>

namespace skald::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

// What the flags leave open is given by variables, so that nothing falls back on a default port or folder.
Words environment_in(const TemporaryFolder& folder, Words environment = {}) {
  environment.push_back("SKALD_LISTEN=ipc://" + (folder / "skald.sock").string());
  environment.push_back("SKALD_DATA=" + (folder / "data").string());
  environment.push_back("SKALD_SAGAS=" + (source_folder() / "tests/integration/sagas").string());
  return environment;
}

Words command_with(Words flags) {
  flags.insert(flags.begin(), program("skald-orchestrator"));
  return flags;
}

}  // namespace

Orchestrator::Orchestrator(Words flags)
    : endpoint_{"ipc://" + (folder_ / "skald.sock").string()}, flags_{std::move(flags)} {
  kill_and_restart();
}

Orchestrator::~Orchestrator() {
  process_.reset();
  if (std::uncaught_exceptions() > 0) WARN(log());
  if (log().contains("Sanitizer")) FAIL_CHECK(log());
}

void Orchestrator::kill_and_restart() {
  process_.emplace(command_with(flags_), Process::Options{folder_ / "log", environment_in(folder_)});
}

Socket Orchestrator::connect(Socket::Kind kind) {
  Socket socket{endpoint_, kind};
  if (!eventually([&] { return socket.ask("ping").verdict() == "ok"; })) throw std::runtime_error{"it does not serve"};
  return socket;
}

bool Orchestrator::logs(std::string_view words) const {
  if (eventually([&] { return log().contains(words); })) return true;
  WARN(log());
  return false;
}

std::size_t Orchestrator::peak_megabytes() const {
  constexpr std::string_view label = "VmHWM:";
  const std::string status = contents_of(fmt::format("/proc/{}/status", process_->id()));
  return sanitized ? 0 : std::stoul(status.substr(status.find(label) + label.size())) / 1024;
}

pid_t Orchestrator::private_redis() const {
  try {
    redis::Connection connection{{.socket = folder_ / "data/redis.sock"}, {}};
    return static_cast<pid_t>(connection.ask(redis::Command{"INFO", "server"}).info_number("process_id"));
  } catch (const redis::Failure&) {
    return 0;
  }
}

Finished refusal_of(Words flags, const Words& environment) {
  const TemporaryFolder folder;
  return run(command_with(std::move(flags)), environment_in(folder, environment));
}

}  // namespace skald::test
