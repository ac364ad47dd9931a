// Reads one step, and checks all that does not depend on the others.
#pragma once

#include "orchestrator/definition/definition.hpp"
#include "orchestrator/definition/fields.hpp"

namespace skald::definition {

// Throws if `yaml` is no map.
Fields step_fields(const Yaml& yaml, Faults& faults);

// All but its place in the graph and its expressions, which need every step's name.
Step read_step(const Fields& fields);

// `visible` has the steps that come before it.
void read_expressions(const Fields& fields, Visible visible, Step& step);

}  // namespace skald::definition
