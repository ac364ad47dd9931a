// The shop of examples/shop, running in a temporary folder. Nothing of it outlives this object.
#pragma once

#include "cli/launch/launcher.hpp"

namespace skald::cli {

class Shop {
 public:
  explicit Shop(std::function<bool()> interrupted);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] std::string endpoint() const { return "ipc://" + (folder() / "skald.sock").string(); }

  // Starts an orchestrator and two workers.
  Result<> open() { return start(2); }
  // Kills the orchestrator and one worker with SIGKILL, and starts others.
  Result<> crash();
  [[nodiscard]] Result<> check_alive() const { return launcher_.check_alive(); }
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

  Folder folder_;
  Launcher launcher_;
};

}  // namespace skald::cli
