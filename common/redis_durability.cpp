#include "common/redis_durability.hpp"

#include "common/redis_directory.hpp"

namespace skald::redis {
namespace {

constexpr Duration following_shelf_life{1'000};
constexpr Duration confirmation_patience{2'000};
constexpr Duration confirmation_slice{250};  // Between slices, it looks at who is keeping up.
// A replica reports every second, and its lag is counted in whole ones.
constexpr std::uint64_t most_lag_seconds = 1;

[[noreturn]] void reject(const std::string& why) { throw Failure{why, false}; }

// The first of the settings that `appendfsync always` needs which is wrong, as advice; or nothing.
std::string fault_in_syncing(Connection& redis) {
  for (const auto& [name, wanted] :
       {std::pair{"appendonly", "yes"}, {"appendfsync", "always"}, {"no-appendfsync-on-rewrite", "no"}}) {
    try {
      const Reply setting = redis.ask(Command{"CONFIG", "GET", name});
      if (setting[1].text() == wanted) continue;
      return fmt::format("with '{0} {1}' a crash could lose acknowledged changes; set '{0} {2}'", name,
                         setting[1].text(), wanted);
    } catch (const Failure& failure) {
      if (failure.passing()) throw;
      return fmt::format("cannot confirm 'appendfsync always', since CONFIG GET fails ({}); allow that command",
                         failure.what());
    }
  }
  return {};
}

// From a line of INFO such as ip=10.0.0.2,port=6379,state=online.
std::string_view part_of(std::string_view line, std::string_view name) {
  for (const std::string_view part : split(line, ',')) {
    if (part.starts_with(name) && part.substr(name.size()).starts_with('=')) return part.substr(name.size() + 1);
  }
  return {};
}

void check_form_of_url(const Address& address, const Reply& info) {
  if (address.directory) return;
  const std::string place = Node{address.host, address.port}.shown();
  const char* const scheme = address.tls ? "rediss" : "redis";
  if (!info.info("sentinel_masters").empty()) {
    const std::string_view name = part_of(info.info("master0"), "name");
    reject(fmt::format("it is a Sentinel; write {}+sentinel://{}/{}, with the other Sentinels after commas", scheme,
                       place, name.empty() ? "NAME" : name));
  }
  if (info.info_number("cluster_enabled") == 1) {
    reject(
        fmt::format("it is a node of a Cluster; write {}+cluster://{}, with other nodes after commas", scheme, place));
  }
}

std::vector<Node> replicas_keeping_up(const Reply& info) {
  std::vector<Node> replicas;
  for (std::uint64_t index = 0; index < info.info_number("connected_slaves"); ++index) {
    const std::string_view line = info.info(fmt::format("slave{}", index));
    if (part_of(line, "state") != "online" || number_in(part_of(line, "lag")) > most_lag_seconds) continue;
    replicas.push_back({std::string{part_of(line, "ip")}, static_cast<int>(number_in(part_of(line, "port")))});
  }
  return replicas;
}

// WAITAOF would wait for ever on a replica that keeps no file, and for a second on one that syncs every second.
bool all_sync_at_once(Connection& redis, const Reply& info, const std::vector<Node>& replicas) {
  const std::string_view version = info.info("redis_version");
  const std::pair<std::uint64_t, std::uint64_t> first_with_waitaof{7, 2};
  if (std::pair{number_in(version), number_in(version.substr(version.find('.') + 1))} < first_with_waitaof)
    return false;
  return fault_in_syncing(redis).empty() && std::ranges::all_of(replicas, [&](const Node& node) {
           Address address = redis.address().of(node);
           address.reply_timeout = Duration{1'000};
           try {
             Connection replica{address, {}};
             return fault_in_syncing(replica).empty();
           } catch (const Failure&) {
             return false;
           }
         });
}

void look_at_following(Connection& redis, Durability durability) {
  Following& following = redis.following;
  const Reply info = redis.ask(Command{"INFO", "server", "stats", "replication"});
  const std::vector<Node> replicas = replicas_keeping_up(info);
  const Address& address = redis.address();
  Directory::Quorum quorum{replicas.size(), true};
  if (address.directory) {
    const std::uint64_t arrivals = info.info_number("sync_full") + info.info_number("sync_partial_ok");
    quorum = address.directory->quorum_for({address.host, address.port},
                                           {replicas.size(), info.info_number("connected_slaves"), arrivals});
  }
  following.needed = quorum.replicas;
  if (durability == Durability::replicated) {
    following.needed = std::max<std::size_t>(following.needed, 1);
    if (replicas != following.replicas && !replicas.empty()) following.syncs = all_sync_at_once(redis, info, replicas);
  }
  following.replicas = replicas;
  // One that was left behind counts again from the moment that it is back.
  following.known_until = std::chrono::steady_clock::now() + (quorum.is_all ? following_shelf_life : Duration{});
}

std::uint64_t confirmations(Connection& redis) {
  const std::size_t needed = redis.following.needed;
  if (!redis.following.syncs) return redis.ask(Command{"WAIT", needed, confirmation_slice.count()}).number();
  const Reply synced = redis.ask(Command{"WAITAOF", 1, needed, confirmation_slice.count()});
  return synced[0].number() == 1 ? synced[1].number() : 0;
}

}  // namespace

Reply check_server(Connection& redis) {
  constexpr std::uint64_t oldest_version = 7;  // For a script's flags.
  Reply info = redis.ask(Command{"INFO"});
  check_form_of_url(redis.address(), info);
  if (info.info_number("redis_version") < oldest_version) {
    reject(fmt::format("it is version {}; Skald needs {} or later", info.info("redis_version"), oldest_version));
  }
  // Until then it reports that it keeps no files.
  if (info.info_number("loading") == 1) throw Failure{"it has not finished loading its data", true};
  if (info.info("role") != "master") {
    if (redis.address().directory) throw Failure::redirection("the primary has become a replica");
    reject("it is a replica; give the primary's address");
  }
  redis.run_id = info.info("run_id");
  return info;
}

void check_syncing(Connection& redis, std::string_view way_out) {
  if (const std::string fault = fault_in_syncing(redis); !fault.empty()) {
    reject(fmt::format("{}, or accept the risk with {}", fault, way_out));
  }
}

Reply check_durability(Connection& redis, Durability durability) {
  Reply info = check_server(redis);
  if (const std::string_view policy = info.info("maxmemory_policy"); policy != "noeviction") {
    reject(fmt::format("with 'maxmemory-policy {}' it could drop sagas; set 'maxmemory-policy noeviction'", policy));
  }
  if (durability == Durability::replicated && info.info_number("connected_slaves") == 0) {
    const bool may_follow_a_failover = redis.address().directory != nullptr;
    throw Failure{"--durability replicated needs a replica, and it has none; start one", may_follow_a_failover};
  }
  if (durability == Durability::fsync) check_syncing(redis, "--durability relaxed");
  return info;
}

bool depends_on_replicas(const Address& address, Durability durability) {
  return durability == Durability::replicated || (durability == Durability::fsync && address.directory);
}

std::size_t replicas_to_wait_for(Connection& redis, Durability durability) {
  if (durability == Durability::relaxed) return 0;
  if (std::chrono::steady_clock::now() >= redis.following.known_until) look_at_following(redis, durability);
  return redis.following.needed;
}

void confirm_writes(Connection& redis, Durability durability) {
  if (replicas_to_wait_for(redis, durability) == 0) return;
  const Following& following = redis.following;
  const Instant began = std::chrono::steady_clock::now();
  while (following.needed > 0) {
    const std::uint64_t confirmed = confirmations(redis);
    if (confirmed >= following.needed) return;
    if (std::chrono::steady_clock::now() - began < confirmation_patience) {
      look_at_following(redis, durability);
    } else if (confirmed == 0) {
      throw Failure{"no replica has confirmed the last commit, so a failover could lose it; bring one back", true};
    } else {
      throw Failure{fmt::format("only {} of {} replicas have confirmed the last commit, and a failover could promote "
                                "another",
                                confirmed, following.needed),
                    true};
    }
  }
}

std::string_view promise_of(Durability durability) {
  return names<Durability>("every change is synced to disk before it is acknowledged",
                           "every change is on a replica before it is acknowledged",
                           "a crash of Redis may lose acknowledged changes")
      .of(durability);
}

}  // namespace skald::redis
