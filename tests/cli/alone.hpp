// Running `skald` as users do, in a folder of its own.
#pragma once

#include <fmt/core.h>

#include "tests/support/stack.hpp"

namespace skald::test {

namespace fs = std::filesystem;

// The exit status, a colon, and all that was printed.
inline std::string outcome_of(const Words& command, const Words& environment) {
  const auto [status, output] = run(command, environment, 4 * patience);
  return fmt::format("{}: {}", status, output);
}

inline std::string skald_at(const std::string& endpoint, Words arguments) {
  arguments.insert(arguments.begin(), program("skald"));
  return outcome_of(arguments, {"SKALD_CONNECT=" + endpoint});
}

struct Alone {
  [[nodiscard]] std::string skald(const Words& arguments) const {
    return skald_at("ipc://" + (folder / "none").string(), arguments);
  }

  [[nodiscard]] std::string file(std::string_view name, std::string_view contents) const {
    write_file(folder / name, contents);
    return folder / name;
  }

  // How many processes have this folder on their command line or as their own.
  [[nodiscard]] std::size_t processes() const {
    std::size_t found = 0;
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator{"/proc"}) {
      const std::string traces =
          contents_of(entry.path() / "cmdline") + fs::read_symlink(entry.path() / "cwd", gone).string();
      found += traces.contains(folder.path().native()) ? 1 : 0;
    }
    return found;
  }

  TemporaryFolder folder;
};

}  // namespace skald::test
