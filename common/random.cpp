#include "common/random.hpp"

#include <array>

#include <fmt/core.h>
#include <sodium.h>

namespace skald {

std::uint64_t random_number() {
  std::uint64_t number = 0;
  randombytes_buf(&number, sizeof number);
  return number;
}

std::string random_id() {
  std::array<std::uint64_t, 2> halves{};
  randombytes_buf(halves.data(), sizeof halves);
  return fmt::format("{:016x}{:016x}", halves[0], halves[1]);
}

}  // namespace skald
