// The words for a status and a phase, on the wire and in the barrier's table.
#pragma once

#include <skald/plugin.hpp>

#include "common/names.hpp"

namespace skald::worker {

inline constexpr auto statuses = names<Status>("ok", "failed", "error", "pending");
inline constexpr auto phases = names<Phase>("action", "compensation", "notify");

}  // namespace skald::worker
