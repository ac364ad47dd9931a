// Reads one `${...}`. docs/expressions.md describes the language.
#pragma once

#include <string_view>

#include "orchestrator/definition/node.hpp"
#include "orchestrator/definition/source.hpp"
#include "orchestrator/definition/step_names.hpp"

namespace skald::definition {

// What an expression may read, besides `id` and `input`.
struct Visible {
  const StepNames* names = nullptr;  // If null, no step at all.
  StepSet steps;
  StepSet skipping_items;  // Steps with `each` that may skip single items.
  bool item = false;
};

// `rest` is the part of the scalar's text that follows a "${". Removes the expression and its "}" from it.
Node parse_expression(std::string_view& rest, const Yaml& scalar, const Visible& visible);

}  // namespace skald::definition
