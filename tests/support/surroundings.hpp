// Folders, files, ports and patience, for tests that run real programs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "common/time.hpp"

namespace skald::test {

inline constexpr Duration patience = std::chrono::seconds{30};

std::filesystem::path source_folder();
std::filesystem::path build_folder();

// Removed, with all that is in it, when destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Empty if there is no such file.
std::string contents_of(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, std::string_view contents);

// A loopback port on which nothing listens.
int free_port();

// Asks until `condition` holds; false if it still does not after `within`.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration within = patience);

}  // namespace skald::test
