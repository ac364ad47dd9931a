#include "cli/launch/reloader.hpp"

#include <algorithm>
#include <sstream>

#include <sys/stat.h>

#include "cli/command.hpp"
#include "common/text.hpp"
#include "orchestrator/definition/definition.hpp"

namespace skald::cli {
namespace {

// Not JSON, which in a project's folder is mostly something else; nor an editor's hidden files.
Words definitions_at(const Words& paths) {
  Words files;
  for (const std::string& path : paths) {
    std::error_code not_a_folder;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator{path, not_a_folder}) {
      const bool yaml = file.extension() == ".yaml" || file.extension() == ".yml";
      if (yaml && !file.filename().string().starts_with('.')) files.push_back(file.lexically_normal());
    }
    if (not_a_folder) files.push_back(std::filesystem::path{path}.lexically_normal());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Words Saves::among(const Words& files) {
  Words saved;
  for (const std::string& file : files) {
    struct stat facts{};
    if (::stat(file.c_str(), &facts) != 0) continue;
    const Sighting now{
        {static_cast<std::int64_t>(facts.st_ino), facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec}};
    const auto [before, is_new] = seen_.try_emplace(file, now);
    if (is_new || before->second.stamp != now.stamp) {
      before->second = now;
    } else if (!std::exchange(before->second.reported, true)) {
      saved.push_back(file);
    }
  }
  return saved;
}

void Reloader::look() {
  Words files = definitions_at(paths_);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  for (const std::string& file : saves_.among(files)) reload(file, files);
}

void Reloader::reload(const std::string& file, const Words& files) {
  const auto defined = compile_file(file).and_then([&](const auto& compiled) -> Result<Defined> {
    for (const auto& [other, theirs] : serving_) {
      if (other == file || theirs.saga != compiled->name || !std::ranges::binary_search(files, other)) continue;
      return refuse(Code::conflict, "{}: the saga {} is also in {}", file, quote(theirs.saga), other);
    }
    return client_.define(compiled->source);
  });
  if (defined) {
    serving_[file] = *defined;
    return tell_(fmt::format("{}: {} is at version {}", file, defined->saga, defined->version), Tint::good);
  }
  if (calls_for_waiting(defined.error())) return saves_.forget(file);
  std::istringstream faults{defined.error().message};
  for (std::string fault; std::getline(faults, fault);) tell_(fault, Tint::bad);
  if (const auto old = serving_.find(file); old != serving_.end()) {
    tell_(fmt::format("version {} of {} is still serving", old->second.version, old->second.saga), Tint::warning);
  }
}

}  // namespace skald::cli
