#pragma once

#include <stdexcept>
#include <string>

#include "common/names.hpp"
#include "common/redis.hpp"
#include "common/time.hpp"

namespace skald::store {

enum class Durability : std::uint8_t { fsync, replicated, relaxed };
inline constexpr auto durabilities = names<Durability>("fsync", "replicated", "relaxed");

struct Settings {
  redis::Address address;
  std::string shown_as;  // For logs.
  std::string name_space = "default";
  Durability durability = Durability::fsync;
  Duration retention = std::chrono::hours{24};
};

// Throws a redis::Failure that names the setting to change, if this Redis could lose what it has acknowledged.
// Returns its reply to INFO.
redis::Reply check_durability(redis::Connection& redis, Durability durability);

// For the start-up line.
std::string_view promise_of(Durability durability);

}  // namespace skald::store
