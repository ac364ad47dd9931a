#include "cli/system.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

namespace skald::cli {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void require_success(bool succeeded, const std::string& purpose) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), purpose};
}

void write_whole(int descriptor, std::string_view bytes, const std::string& purpose) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    require_success(written >= 0, purpose);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace skald::cli
