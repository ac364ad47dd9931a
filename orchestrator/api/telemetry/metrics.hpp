// Prometheus's view of `health` and `stats`. Nothing is counted twice, so the commit loop pays nothing for it.
#pragma once

#include <string>

#include "common/value.hpp"
#include "orchestrator/api/telemetry/tally.hpp"

namespace skald::api::telemetry {

// Saga names, and again handlers, that get a label of their own. The rest are added up under "(other)".
inline constexpr std::size_t named_labels = 500;

// From the replies to the two ops. `stats` may be a refusal, as on a standby.
std::string exposition(Value health, Value stats, const Tally& tally);

}  // namespace skald::api::telemetry
