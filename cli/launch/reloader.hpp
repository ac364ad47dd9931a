// Notices files being saved, and keeps an orchestrator's definitions equal to them.
#pragma once

#include <functional>
#include <map>

#include <skald/client.hpp>

#include "cli/launch/programs.hpp"
#include "cli/terminal.hpp"

namespace skald::cli {

// It looks rather than listens, so it makes no difference whether an editor writes in place or renames, or whether
// the file is behind a link or on a mount that sends no events.
class Saves {
 public:
  // Those that have changed or are new, and have since stood still from one call to the next.
  Words among(const Words& files);
  // As if it had just changed.
  void forget(const std::string& file) { seen_.erase(file); }

 private:
  struct Sighting {
    std::array<std::int64_t, 4> stamp;
    bool reported = false;
  };

  std::map<std::string, Sighting> seen_;
};

class Reloader {
 public:
  using Tell = std::function<void(const std::string& news, Tint tint)>;

  // Each path is a definition, or a folder of them.
  Reloader(Words paths, Client& client, Tell tell)
      : paths_{std::move(paths)}, client_{client}, tell_{std::move(tell)} {}

  // Defines what has been saved. It takes two looks to be sure of that.
  void look();

 private:
  void reload(const std::string& file, const Words& files);

  Words paths_;
  Client& client_;
  Tell tell_;
  Saves saves_;
  std::map<std::string, Defined> serving_;  // By file.
};

}  // namespace skald::cli
