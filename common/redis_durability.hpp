// When a write to Redis counts as stored. docs/redis.md says what each mode survives.
#pragma once

#include "common/names.hpp"
#include "common/redis.hpp"

namespace skald::redis {

enum class Durability : std::uint8_t { fsync, replicated, relaxed };
inline constexpr auto durabilities = names<Durability>("fsync", "replicated", "relaxed");

// Throws a Failure unless it is a primary that Skald can use, and of the kind that its URL says.
// Returns its reply to INFO.
Reply check_server(Connection& redis);
// Throws a Failure, which ends with `way_out`, unless it syncs every write to disk before it replies.
void check_syncing(Connection& redis, std::string_view way_out);

// Throws a Failure that names the setting to change, if this Redis could lose what it has acknowledged.
// Returns its reply to INFO.
Reply check_durability(Connection& redis, Durability durability);

// Whether commits stop when the last replica does.
bool depends_on_replicas(const Address& address, Durability durability);
// How many must confirm a write now. Any replica may be promoted, so a write that only the primary has is not safe.
std::size_t replicas_to_wait_for(Connection& redis, Durability durability);

// Returns once this connection's last write, and all that Redis did before it, is as safe as `durability` promises.
// Otherwise it throws a Failure. A new connection has no last write, so a script that is sent again and finds its work
// done must still write something.
void confirm_writes(Connection& redis, Durability durability);

// For the start-up line.
std::string_view promise_of(Durability durability);

}  // namespace skald::redis
