#pragma once

#include <sstream>
#include <string>

#include "common/log.hpp"

namespace skald::worker {

// Why plugins did not start. One that reads a file may name several faults, a line each, and so does the log.
inline void log_report(const std::string& report) {
  std::istringstream lines{report};
  for (std::string line; std::getline(lines, line);) log::error("{}", line);
}

}  // namespace skald::worker
