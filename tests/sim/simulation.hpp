#pragma once

#include <string>

#include "tests/sim/findings.hpp"

namespace skald::sim {

struct Verdict {
  std::string broken_promise;  // Empty if there is none.
  std::size_t digest = 0;      // Of all that happened.
};

// Runs one seed's world through its storm, heals it, and requires everything to settle.
Verdict simulate(std::uint64_t seed, Sights& sights, bool tracing);

}  // namespace skald::sim
