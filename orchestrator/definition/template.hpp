// Compiles a YAML value that may have `${...}` in any of its texts.
#pragma once

#include <optional>
#include <string>

#include "orchestrator/definition/parser.hpp"

namespace skald::definition {

// `key` is the one that holds it. A value that can never be of the `wanted` type is a fault.
Expression compile_template(const Yaml& yaml, std::string_view key, const Visible& visible, std::optional<Type> wanted);

// A text that is not evaluated: "$${" becomes "${", and "${" is a fault. `what` names it.
std::string fixed_text(const Yaml& text, std::string_view what);

}  // namespace skald::definition
