#pragma once

#include <memory>
#include <string>
#include <vector>

#include "orchestrator/definition/definition.hpp"

namespace skald {

// Each path is a file, or a folder whose .yaml, .yml and .json files are read. An error lists the faults of them all.
Result<std::vector<std::shared_ptr<const definition::Definition>>> read_definitions(
    const std::vector<std::string>& paths);

}  // namespace skald
