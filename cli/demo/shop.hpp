// The shop of examples/shop, running in a temporary folder. Nothing of it outlives this object.
#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "common/error.hpp"
#include "common/process.hpp"

namespace skald::cli {

class Shop {
 public:
  // Starts an orchestrator and two workers. Throws if it cannot.
  Shop();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] std::string endpoint() const { return "ipc://" + (folder() / "skald.sock").string(); }

  // Kills the orchestrator and one worker with SIGKILL, and starts others.
  void crash();
  // Fails, with the end of its log, if a program has ended by itself.
  Result<> check_alive();
  void stop();

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();
    std::filesystem::path path;
  };

  void start_orchestrator();
  void start_worker(std::optional<Process>& worker);

  Folder folder_;
  std::optional<Process> orchestrator_;
  std::array<std::optional<Process>, 2> workers_;
};

}  // namespace skald::cli
