// A redis-server of our own, on a socket in the data folder. It is started again if it dies, and never outlives us.
#pragma once

#include <filesystem>
#include <future>
#include <thread>

#include "common/descriptor.hpp"
#include "common/process.hpp"
#include "common/wakeup.hpp"
#include "orchestrator/store/settings.hpp"

namespace skald::store {

class PrivateRedis {
 public:
  static constexpr std::string_view socket_name = "redis.sock";

  // Returns once Redis serves. Throws if the folder is in use or Redis will not start.
  PrivateRedis(const std::filesystem::path& folder, Durability durability, std::size_t max_memory);
  PrivateRedis(const PrivateRedis&) = delete;
  PrivateRedis& operator=(const PrivateRedis&) = delete;
  ~PrivateRedis() { stop_.ring(); }

  [[nodiscard]] redis::Address address() const;

 private:
  void lock_folder() const;
  void keep_running();
  void await_answer(Process& server) const;
  [[nodiscard]] std::string last_words() const;

  std::filesystem::path folder_;
  Descriptor lock_;
  std::vector<std::string> arguments_;
  Wakeup stop_;
  std::promise<void> first_start_;
  std::jthread keeper_;
};

}  // namespace skald::store
