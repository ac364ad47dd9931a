// The shop of examples/shop, running in a temporary folder. Nothing of it outlives this object.
#pragma once

#include "cli/launch/launcher.hpp"
#include "common/wakeup.hpp"

namespace skald::cli {

class Shop {
 public:
  enum class Style : bool { orchestration, choreography };

  explicit Shop(Style style);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] std::string endpoint() const { return "ipc://" + (folder() / "skald.sock").string(); }
  [[nodiscard]] std::filesystem::path data() const { return folder() / "data"; }

  // Starts two workers, and an orchestrator if the style has one. Otherwise they need the URL of a Redis.
  Result<> open(std::string redis_url = {}) {
    redis_url_ = std::move(redis_url);
    return start(2);
  }
  // Kills one worker and any orchestrator with SIGKILL, and starts others.
  Result<> crash();
  // Fails after Ctrl-C, or if a program has ended.
  [[nodiscard]] Result<> may_go_on() const;
  void stop() { launcher_.stop_in_order(launcher_.started()); }
  // The databases and logs.
  void copy_to(const std::filesystem::path& target) const;

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();
    std::filesystem::path path;
  };

  Result<> start(std::size_t workers);
  [[nodiscard]] Words subscriber_flags() const;

  Style style_;
  std::string redis_url_;
  StopSignals stop_;
  Folder folder_;
  Launcher launcher_;
};

}  // namespace skald::cli
