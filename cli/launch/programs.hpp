// Programs in the background, each known by a name, with a pid file and a log in one folder.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sys/types.h>

#include "common/descriptor.hpp"

namespace skald::cli {

using Words = std::vector<std::string>;

enum class Lifetime : std::uint8_t { ours, its_own };  // Whether a program is killed when we end.

class Programs {
 public:
  explicit Programs(std::filesystem::path folder) : folder_{std::move(folder)} {}

  // Makes the folder, and keeps other launchers out of it while the descriptor is open.
  [[nodiscard]] Descriptor take_turn() const;

  // In a session of its own, so that Ctrl-C reaches only us. `environment` holds NAME=value, on top of ours.
  void launch(const std::string& name, const Words& command, const Words& environment, Lifetime lifetime) const;
  // Side by side; one that ignores the signal for a minute is killed. A name that does not run is only forgotten.
  void stop(std::span<const std::string> names, int signal) const;

  // Nothing unless the very process that was launched still runs.
  [[nodiscard]] std::optional<pid_t> running(const std::string& name) const;
  // Of those that were launched and not stopped, in order.
  [[nodiscard]] Words names(std::string_view prefix) const;

  [[nodiscard]] std::filesystem::path log_of(const std::string& name) const { return folder_ / (name + ".log"); }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  [[nodiscard]] std::filesystem::path pid_file(const std::string& name) const { return folder_ / (name + ".pid"); }
  void send(const std::string& name, int signal) const;

  std::filesystem::path folder_;
};

// Names with this beginning are shell commands: a signal goes to all that they have started.
inline constexpr std::string_view command_prefix = "command-";

}  // namespace skald::cli
