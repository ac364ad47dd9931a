// Backing a namespace up while it is served, and restoring it. docs/backup.md says what holds afterwards.
// Each function throws redis::Failure, or std::runtime_error with another cause.
#pragma once

#include "cli/backup/shard.hpp"
#include "common/stored_format.hpp"

namespace skald::backup {

void require_known_formats(const Header& header);

Header take(const Location& location, FileWriter::Sink sink);

// Reads the rest of the file, and throws unless it is whole and this release can restore it.
void check(FileReader& file);

// Returns how many sagas had to give a lock back (see lock_lines.hpp).
std::size_t restore(FileReader& file, const Location& location);

}  // namespace skald::backup
