#include "cli/demo/shop.hpp"

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "cli/system.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view order_definition =
#include "order.yaml.inc"
    ;

// The user's settings, SKALD_REDIS above all, must not lead the demo to a real system.
void forget_variables() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SKALD_")) names.emplace_back(variable.substr(0, variable.find('=')));
  }
  for (const std::string& name : names) ::unsetenv(name.c_str());
}

}  // namespace

Shop::Folder::Folder() {
  std::string name = fs::temp_directory_path() / "skald-demo-XXXXXX";
  require_success(::mkdtemp(name.data()) != nullptr, "cannot make " + name);
  path = name;
}

Shop::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Shop::Shop(Style style)
    : style_{style},
      launcher_{{.data = data(),
                 .listen = endpoint(),
                 .worker_is_ready = style == Style::choreography ? "subscribed as" : "working for",
                 .interrupted = [this] { return stop_.take(); }}} {
  forget_variables();
  std::ofstream{folder() / "order.yaml"} << order_definition;
}

Words Shop::subscriber_flags() const {
  Words flags{"--redis", redis_url_, "--threads", "8"};
  for (const std::string service : {"orders", "stock", "payment"}) {
    flags.insert(flags.end(), {"--plugin", plugin_file(service + "_events"), "--set",
                               fmt::format("{}_events.database={}.db", service, (folder() / service).string())});
  }
  return flags;
}

Result<> Shop::start(std::size_t workers) {
  if (style_ == Style::choreography) return launcher_.start_workers(workers, subscriber_flags());
  Words flags = example_flags({"orders", "stock", "payment"}, folder());
  flags.insert(flags.end(), {"--threads", "8"});
  return launcher_.start_orchestrator({"--sagas", folder() / "order.yaml"}).and_then([&] {
    return launcher_.start_workers(workers, flags);
  });
}

Result<> Shop::crash() {
  launcher_.stop({orchestrator_name, launcher_.started().back()}, SIGKILL);
  return start(1);
}

Result<> Shop::may_go_on() const {
  return stop_.take() ? refuse(Code::conflict, "interrupted") : launcher_.check_alive();
}

void Shop::copy_to(const fs::path& target) const {
  for (const fs::path& source : {folder(), launcher_.programs().folder()}) {
    std::error_code never_made;
    for (const fs::directory_entry& entry : fs::directory_iterator{source, never_made}) {
      if (entry.is_regular_file()) fs::copy(entry, target);
    }
  }
}

}  // namespace skald::cli
