#include "tests/support/surroundings.hpp"

#include <fstream>
#include <sstream>
#include <thread>

#include <netinet/in.h>

#include "common/descriptor.hpp"
#include "common/random.hpp"

namespace skald::test {

std::filesystem::path source_folder() { return SKALD_SOURCE_FOLDER; }

std::filesystem::path build_folder() { return SKALD_BUILD_FOLDER; }

TemporaryFolder::TemporaryFolder() : path_{std::filesystem::temp_directory_path() / ("skald-" + random_id())} {
  std::filesystem::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream contents;
  contents << std::ifstream{file, std::ios::binary}.rdbuf();
  return contents.str();
}

void write_file(const std::filesystem::path& file, std::string_view contents) {
  std::ofstream{file, std::ios::binary} << contents;
}

// Below the range that the kernel hands to outgoing connections, one of which could take the port meanwhile.
int free_port() {
  while (true) {
    const auto port = static_cast<std::uint16_t>(10'000 + random_number() % 20'000);
    const Descriptor probe{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"};
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (::bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return port;
  }
}

bool eventually(const std::function<bool()>& condition, Duration within) {
  const auto deadline = std::chrono::steady_clock::now() + within;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(Duration{5});
  }
  return true;
}

}  // namespace skald::test
