#pragma once

#include <exception>
#include <string>

namespace skald::worker {

// Inside a catch block, what the exception says.
inline std::string caught() {
  try {
    throw;
  } catch (const std::exception& problem) {
    return problem.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace skald::worker
