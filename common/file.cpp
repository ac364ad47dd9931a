#include "common/file.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "common/text.hpp"

namespace skald {

Result<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  std::ifstream file{path, std::ios::binary};
  std::string contents;
  for (std::array<char, 1 << 16> block{}; file && contents.size() <= most_bytes;) {
    contents.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (contents.size() > most_bytes) {
    return refuse(Code::too_large, "{} is too large; the limit is {} bytes", quote(path), most_bytes);
  }
  if (!file.eof()) {
    return refuse(Code::bad_request, "cannot read {}: {}", quote(path), std::generic_category().message(errno));
  }
  return contents;
}

}  // namespace skald
