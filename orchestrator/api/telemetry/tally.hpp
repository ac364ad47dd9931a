#pragma once

#include <cstdint>
#include <map>

namespace skald::api::telemetry {

// What the HTTP thread counts for itself.
struct Tally {
  std::map<unsigned, std::uint64_t> responses;  // By status.
  std::size_t connections = 0;
  std::uint64_t traces_exported = 0;
  std::uint64_t traces_dropped = 0;
};

}  // namespace skald::api::telemetry
