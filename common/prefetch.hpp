#pragma once

#include <cstddef>
#include <span>

namespace skald {

// Asks the processor to load these into its cache, and does not wait for that.
template <typename T>
void prefetch(std::span<const T> items) {
  constexpr std::size_t cache_line = 64;
  const std::span<const std::byte> bytes = std::as_bytes(items);
  for (std::size_t offset = 0; offset < bytes.size(); offset += cache_line) __builtin_prefetch(&bytes[offset]);
  if (!bytes.empty()) __builtin_prefetch(&bytes.back());
}

}  // namespace skald
