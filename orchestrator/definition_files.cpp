#include "orchestrator/definition_files.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "common/file.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald {
namespace {

namespace fs = std::filesystem;

Result<std::vector<std::string>> files_at(const std::string& path) {
  std::error_code problem;
  if (!fs::is_directory(path, problem)) return std::vector{path};
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator{path, problem}) {
    std::string ending = entry.path().extension();
    std::ranges::transform(ending, ending.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const bool hidden = entry.path().filename().string().starts_with('.');  // Such as an editor's lock file.
    if (!hidden && (ending == ".yaml" || ending == ".yml" || ending == ".json")) files.push_back(entry.path());
  }
  if (problem) return refuse(Code::bad_request, "{}: {}", printable(path), problem.message());
  if (files.empty())
    return refuse(Code::bad_request, "{}: the folder has no .yaml, .yml or .json file", printable(path));
  std::ranges::sort(files);
  return files;
}

}  // namespace

Result<std::vector<std::shared_ptr<const definition::Definition>>> read_definitions(
    const std::vector<std::string>& paths) {
  std::vector<std::shared_ptr<const definition::Definition>> definitions;
  std::map<std::string, std::string> file_of_saga;
  std::vector<std::string> faults;
  const auto read = [&](const std::string& file) {
    const auto compiled = read_file(file, limits::definition_bytes).and_then([&](const std::string& source) {
      return definition::compile(source, file);
    });
    if (!compiled) return faults.push_back(compiled.error().message);
    const auto [first, is_new] = file_of_saga.emplace((*compiled)->name, file);
    if (is_new) return definitions.push_back(*compiled);
    // Otherwise each restart would make two new versions.
    if (std::error_code ignored; fs::equivalent(first->second, file, ignored)) return;
    faults.push_back(
        fmt::format("{}: the saga {} is also in {}", printable(file), quote(first->first), printable(first->second)));
  };
  for (const std::string& path : paths) {
    const auto files = files_at(path);
    if (!files) faults.push_back(files.error().message);
    for (const std::string& file : files.value_or(std::vector<std::string>{})) read(file);
  }
  if (faults.empty()) return definitions;
  return refuse(Code::invalid_definition, "{}", fmt::join(faults, "\n"));
}

}  // namespace skald
