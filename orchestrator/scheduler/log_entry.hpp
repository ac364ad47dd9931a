// The log holds the journals of unfinished sagas, as the changes that each commit made to them.
// This is a stored format (docs/storage.md).
#pragma once

#include <string>
#include <string_view>

#include "orchestrator/scheduler/store.hpp"

namespace skald::scheduler {

enum class Change : std::uint8_t {
  whole,     // The journal so far: a start, or a checkpoint that makes older entries needless.
  more,      // Records to append.
  archived,  // The saga has left the log.
  reopened,  // Like `whole`, for a saga that has been in the archive.
};

void append_change(std::string& entry, Serial serial, Change change, std::string_view records = {});

// Applies the entry that ends at `end`. Throws if it is damaged.
void replay(Recovered& recovered, Position end, std::string_view entry);

}  // namespace skald::scheduler
