#include "cli/demo/shop.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>

namespace skald::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view order_definition =
#include "order.yaml.inc"
    ;

// Beside bin/ in a build, and under lib/ once installed.
fs::path plugin_file(const std::string& name) {
  const fs::path prefix = program_folder().parent_path();
  const fs::path installed = prefix / "lib/skald/plugins" / (name + ".so");
  return exists(installed) ? installed : prefix / "plugins" / (name + ".so");
}

// The user's settings, SKALD_REDIS above all, must not lead the demo to a real system.
void forget_variables() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SKALD_")) names.emplace_back(variable.substr(0, variable.find('=')));
  }
  for (const std::string& name : names) ::unsetenv(name.c_str());
}

Result<> check_running(Process& process, const fs::path& log) {
  const auto status = process.wait({});
  if (!status) return {};
  std::string last;
  std::ifstream lines{log};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("Try '")) last = line;
  }
  return refuse(Code::conflict, "the {} ended with status {}: {}", log.stem().string(), *status, last);
}

}  // namespace

Shop::Folder::Folder() {
  std::string name = fs::temp_directory_path() / "skald-demo-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category(), "cannot make " + name};
  path = name;
}

Shop::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Shop::Shop() {
  forget_variables();
  std::ofstream{folder() / "order.yaml"} << order_definition;
  start_orchestrator();
  for (auto& worker : workers_) start_worker(worker);
}

void Shop::start_orchestrator() {
  const std::vector<std::string> command{program_folder() / "skald-orchestrator",
                                         "--listen",
                                         endpoint(),
                                         "--data",
                                         folder() / "data",
                                         "--sagas",
                                         folder() / "order.yaml"};
  orchestrator_.emplace(command, Process::Options{folder() / "orchestrator.log"});
}

void Shop::start_worker(std::optional<Process>& worker) {
  std::vector<std::string> command{program_folder() / "skald-worker", "--connect", endpoint(), "--threads", "8"};
  for (const std::string service : {"orders", "stock", "payment"}) {
    command.insert(command.end(), {"--plugin", plugin_file(service), "--set",
                                   fmt::format("{}.database={}.db", service, (folder() / service).string())});
  }
  worker.emplace(command, Process::Options{folder() / "worker.log"});
}

void Shop::crash() {
  orchestrator_.reset();
  workers_.front().reset();
  start_orchestrator();
  start_worker(workers_.front());
}

Result<> Shop::check_alive() {
  Result<> alive = check_running(*orchestrator_, folder() / "orchestrator.log");
  for (auto& worker : workers_) alive = alive.and_then([&] { return check_running(*worker, folder() / "worker.log"); });
  return alive;
}

void Shop::stop() {
  for (std::optional<Process>* process : {&workers_.front(), &workers_.back(), &orchestrator_}) {
    (*process)->signal(SIGTERM);
    (*process)->wait(std::chrono::seconds{10});
    process->reset();
  }
}

}  // namespace skald::cli
