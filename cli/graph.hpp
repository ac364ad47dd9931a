// A definition as a picture: its steps, and where a failure of each leads.
#pragma once

#include "orchestrator/definition/definition.hpp"

namespace skald::cli {

std::string as_mermaid(const definition::Definition& definition);
std::string as_dot(const definition::Definition& definition);

}  // namespace skald::cli
