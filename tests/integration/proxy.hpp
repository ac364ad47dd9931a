// Stands between an orchestrator and its Redis, to cut their connection at a chosen moment.
#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "common/descriptor.hpp"

namespace skald::test {

class Proxy {
 public:
  enum class Moment { before_it_arrives, before_its_reply };

  explicit Proxy(int redis_port);

  [[nodiscard]] std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }

  // Once, at the next command that holds `marker`.
  void cut(std::string marker, Moment moment);
  [[nodiscard]] bool has_cut();

 private:
  void accept_connections(const std::stop_token& stop);
  void relay(const std::stop_token& stop, Descriptor client);
  bool cuts_at(std::string_view bytes, Moment moment);

  int redis_port_;
  int port_;
  Descriptor listener_;
  std::mutex mutex_;
  std::string marker_;
  Moment moment_{};
  std::jthread thread_;
};

}  // namespace skald::test
