#include "cli/launch/programs.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace skald::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A process id is used again sooner or later, but never with the same boot and start time. Empty if it has ended.
std::string identity_of(pid_t process) {
  constexpr std::size_t start_time = 19;  // Among the fields after the name.
  std::string stat;
  std::getline(std::ifstream{"/proc/" + std::to_string(process) + "/stat"}, stat, '\0');
  std::istringstream rest{stat.substr(stat.rfind(')') + 1)};
  const Words parts{std::istream_iterator<std::string>{rest}, {}};
  if (parts.size() <= start_time || parts.front() == "Z") return "";
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  return boot + ' ' + parts[start_time];
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Words on_top_of_ours(Words environment) {
  const auto ours = static_cast<std::ptrdiff_t>(environment.size());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto replaces = [&](const std::string& other) {
      return other.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::none_of(environment.begin(), environment.begin() + ours, replaces)) environment.emplace_back(variable);
  }
  return environment;
}

// Not a Process, which can neither outlive us nor leave our terminal.
pid_t fork_off(Words command, Words environment, const Descriptor& log, Lifetime lifetime) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  const Descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC), "cannot open /dev/null"};
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot run " + command.front()};
  if (child > 0) return child;
  ::setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (lifetime == Lifetime::ours) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(nothing.get(), STDIN_FILENO);
  ::dup2(log.get(), STDOUT_FILENO);
  ::dup2(log.get(), STDERR_FILENO);
  if (lifetime == Lifetime::its_own || ::getppid() == parent)
    ::execve(arguments[0], arguments.data(), variables.data());
  ::_exit(127);
}

}  // namespace

Descriptor Programs::take_turn() const {
  for (const fs::path& folder : {folder_.parent_path(), folder_}) {
    if (create_directories(folder)) permissions(folder, fs::perms::owner_all);
  }
  Descriptor lock{::open(folder_.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + folder_.string()};
  ::flock(lock.get(), LOCK_EX);
  return lock;
}

void Programs::launch(const std::string& name, const Words& command, const Words& environment,
                      Lifetime lifetime) const {
  if (::access(command.front().c_str(), X_OK) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot run " + command.front()};
  }
  const fs::path log = log_of(name);
  if (exists(log)) fs::rename(log, log.string() + ".old");
  const Descriptor output{::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
                          "cannot write " + log.string()};
  const pid_t child = fork_off(command, on_top_of_ours(environment), output, lifetime);
  if (std::ofstream{pid_file(name)} << child << '\n' << identity_of(child) << '\n' << std::flush) return;
  ::kill(child, SIGKILL);
  throw std::runtime_error{"cannot write " + pid_file(name).string()};
}

std::optional<pid_t> Programs::running(const std::string& name) const {
  std::ifstream file{pid_file(name)};
  pid_t process = 0;
  std::string identity;
  if (!std::getline(file >> process >> std::ws, identity)) return std::nullopt;
  if (identity == identity_of(process)) return process;
  ::waitpid(process, nullptr, WNOHANG);
  return std::nullopt;
}

void Programs::send(const std::string& name, int signal) const {
  if (const auto process = running(name)) ::kill(name.starts_with(command_prefix) ? -*process : *process, signal);
}

void Programs::stop(std::span<const std::string> names, int signal) const {
  const auto give_up = std::chrono::steady_clock::now() + 1min;
  for (const std::string& name : names) send(name, signal);
  for (const std::string& name : names) {
    for (; running(name); std::this_thread::sleep_for(5ms)) {
      if (std::chrono::steady_clock::now() > give_up) send(name, SIGKILL);
    }
    std::error_code gone;
    fs::remove(pid_file(name), gone);
  }
}

Words Programs::names(std::string_view prefix) const {
  Words found;
  std::error_code no_folder;
  for (const fs::path& file : fs::directory_iterator{folder_, no_folder}) {
    if (file.extension() == ".pid" && file.stem().string().starts_with(prefix)) found.push_back(file.stem());
  }
  std::ranges::sort(found, {}, [](const std::string& name) { return std::pair{name.size(), name}; });
  return found;
}

}  // namespace skald::cli
