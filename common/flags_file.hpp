// The YAML file behind --config. CLI11's own reader would cut a password at '#' and split a path at a space.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/error.hpp"

namespace skald {

struct Setting {
  std::string origin;  // For messages: a flag, a variable, or a file and line.
  std::vector<std::string> values;
};

using Settings = std::map<std::string, Setting>;

// The keys at the top of the file, overridden by those under `section`. Other programs' sections are passed over.
Result<Settings> read_settings(const std::string& path, const std::string& section);

}  // namespace skald
