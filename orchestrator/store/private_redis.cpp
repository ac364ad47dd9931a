#include "orchestrator/store/private_redis.hpp"

#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <sys/file.h>

#include "common/log.hpp"

namespace skald::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view log_name = "redis.log";

// Redis inherits the descriptor, and with it the lock, so no second Redis can write the same files.
Descriptor open_folder(const fs::path& folder) {
  const std::string purpose = "cannot use the data folder " + folder.string();
  std::error_code problem;
  if (fs::create_directories(folder, problem)) fs::permissions(folder, fs::perms::owner_all, problem);
  if (problem) throw std::system_error{problem, purpose};
  // A folder that was there already is the user's, and may be open to all. The sagas in it must not be.
  fs::permissions(folder / "appendonlydir", fs::perms::owner_all, problem);
  return {::open(folder.c_str(), O_RDONLY | O_DIRECTORY), purpose};
}

std::vector<std::string> arguments_for(const fs::path& folder, Durability durability, std::size_t max_memory) {
  // clang-format off
  return {"redis-server",
          "--dir", folder,
          "--port", "0",
          "--unixsocket", std::string{PrivateRedis::socket_name},
          "--unixsocketperm", "600",
          "--save", "",
          "--appendonly", "yes",
          "--appendfsync", durability == Durability::relaxed ? "everysec" : "always",
          "--maxmemory", std::to_string(max_memory),
          "--maxmemory-policy", "noeviction",
          "--loglevel", "warning"};
  // clang-format on
}

}  // namespace

PrivateRedis::PrivateRedis(const fs::path& folder, Durability durability, std::size_t max_memory)
    : folder_{fs::absolute(folder)},
      lock_{open_folder(folder_)},
      arguments_{arguments_for(folder_, durability, max_memory)} {
  lock_folder();
  std::future<void> started = first_start_.get_future();
  keeper_ = std::jthread{[this] { keep_running(); }};
  started.get();
}

// By way of the descriptor, because a socket's own path may have only 107 bytes.
redis::Address PrivateRedis::address() const {
  return {.socket = fmt::format("/proc/self/fd/{}/{}", lock_.get(), socket_name)};
}

// The Redis of an orchestrator that was just killed takes a moment to follow it.
void PrivateRedis::lock_folder() const {
  const auto give_up = std::chrono::steady_clock::now() + 5s;
  while (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (std::chrono::steady_clock::now() > give_up) {
      throw std::runtime_error{
          fmt::format("the data folder {} is in use by another orchestrator; stop that one, or give another --data",
                      folder_.string())};
    }
    std::this_thread::sleep_for(10ms);
  }
}

void PrivateRedis::keep_running() {
  for (bool first = true;;) {
    try {
      fs::remove(folder_ / socket_name);
      Process server{arguments_, {.output = folder_ / log_name, .umask = 0077}};
      await_answer(server);
      if (std::exchange(first, false)) first_start_.set_value();
      wait_readable({server.descriptor(), stop_.descriptor()}, Duration::max());
      server.signal(SIGTERM);
      const std::optional<int> status = server.wait(10s);
      if (wait_readable({stop_.descriptor()}, 100ms)) return;
      log::warning("the private Redis ended with status {}; starting it again", status.value_or(0));
    } catch (const std::exception& failure) {
      if (first) return first_start_.set_exception(std::current_exception());
      log::error("{}", failure.what());
      if (wait_readable({stop_.descriptor()}, 1s)) return;
    }
  }
}

// It listens before it loads its files, and they may turn out to be damaged; so this waits for an answer.
void PrivateRedis::await_answer(Process& server) const {
  while (!server.wait(5ms)) {
    try {
      redis::Connection{address(), {}}.ask(redis::Command{"PING"});
      return;
    } catch (const redis::Failure&) {
      if (wait_readable({stop_.descriptor()}, 0ms)) return;
    }
  }
  throw std::runtime_error{
      fmt::format("the private Redis did not start; {} ends with: {}", (folder_ / log_name).string(), last_words())};
}

std::string PrivateRedis::last_words() const {
  std::ifstream log{folder_ / log_name};
  std::string last;
  for (std::string line; std::getline(log, line);) last = line;
  return last;
}

}  // namespace skald::store
