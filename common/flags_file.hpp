// The YAML file behind --config. It may hold passwords, so its values stay as they are written, and no error repeats a
// line of it. common/yaml does the opposite of both, and CLI11's own reader would cut a password at '#'.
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
