// The order of steps, and the pivot rules that rest on it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "orchestrator/definition/definition.hpp"
#include "orchestrator/definition/fields.hpp"

namespace skald::definition {

// For each step, all that come before it, directly or not.
using Ancestors = std::vector<StepSet>;

// Sets `after`, `followers` and `order`. Nothing if a fault leaves the order unknown. `written` has each step's fields.
std::optional<Ancestors> link_steps(std::span<const Fields> written, const StepNames& names, Definition& definition);

void check_pivot_rules(std::span<const Fields> written, const Ancestors& ancestors, const Definition& definition);

}  // namespace skald::definition
