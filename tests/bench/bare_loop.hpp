// The yardstick: as many messages and synced commits as a saga needs, with no definitions, timers, ids or recovery.
// Speeds differ from machine to machine and hour to hour; ratios to this differ far less.
#pragma once

#include <string>

namespace skald::bench {

// Each runs until its process is killed.
[[noreturn]] void relay_barely(const std::string& endpoint, const std::string& folder, const std::string& ending);
[[noreturn]] void work_barely(const std::string& endpoint);

}  // namespace skald::bench
