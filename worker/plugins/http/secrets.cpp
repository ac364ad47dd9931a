#include "worker/plugins/http/secrets.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/text.hpp"
#include "common/yaml/literal.hpp"

namespace skald::http {

std::string Secrets::read(const std::string& variable, yaml::Position at) {
  const char* found = std::getenv(variable.c_str());
  if (found == nullptr) yaml::reject(at, "the environment variable {} is not set", quote(variable));
  std::string value{yaml::trimmed(found)};
  if (value.empty()) yaml::reject(at, "the environment variable {} is empty", quote(variable));
  if (printable(value) != value) {
    yaml::reject(at, "the environment variable {} holds a line break or control character", quote(variable));
  }
  if (!std::ranges::contains(values_, value)) values_.push_back(value);
  return value;
}

// Pieces count because a service may echo a secret cut short or escaped, or only the path of a secret URL.
std::string Secrets::masked(std::string_view text) const {
  constexpr std::size_t shown_bytes = 512;
  constexpr std::size_t piece_bytes = 8;
  text = yaml::trimmed(text);
  std::string shown;
  std::size_t secret_until = 0;
  std::size_t next = 0;
  for (; next < std::min(text.size(), shown_bytes); ++next) {
    for (const std::string& value : values_) {
      const std::size_t length = std::min(value.size(), piece_bytes);
      const std::string_view piece = text.substr(next, length);
      if (piece.size() < length || !value.contains(piece)) continue;
      if (next >= secret_until) shown += "***";
      secret_until = std::max(secret_until, next + length);
    }
    if (next >= secret_until) shown += text[next];
  }
  return printable(shown) + (next < text.size() ? "..." : "");
}

}  // namespace skald::http
