#pragma once

#include <string>

#include "common/error.hpp"

namespace skald {

// The contents of a file or pipe. Refuses one of more than `most_bytes` without reading the rest.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes);

}  // namespace skald
