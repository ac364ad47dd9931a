#include "tests/support/redis_topology.hpp"

#include <algorithm>

#include "common/redis_report.hpp"

namespace skald::test {
namespace {

// A server that refuses or cannot be reached counts as not yet.
void see_to_it(std::string_view what, const std::function<bool()>& condition) {
  std::string refusal;
  const auto holds = [&] {
    try {
      return condition();
    } catch (const redis::Failure& failure) {
      refusal = failure.what();
      return false;
    }
  };
  if (!eventually(holds)) throw std::runtime_error{fmt::format("waited in vain until {}. {}", what, refusal)};
}

std::string url_of(std::string_view scheme, std::string_view credentials, const std::deque<RedisServer>& hosts) {
  std::string url = fmt::format("{}://{}{}", scheme, credentials, credentials.empty() ? "" : "@");
  for (const RedisServer& host : hosts) url += fmt::format("{}:{},", host.host(), host.port());
  url.pop_back();
  return url;
}

RedisServer& at_port(std::deque<RedisServer>& servers, std::uint64_t port) {
  const auto found = std::ranges::find(servers, static_cast<int>(port), &RedisServer::port);
  if (found == servers.end()) throw std::runtime_error{"no server has that port"};
  return *found;
}

const RedisServer& first_running(const std::deque<RedisServer>& servers) {
  const auto found = std::ranges::find_if(servers, &RedisServer::runs);
  if (found == servers.end()) throw std::runtime_error{"all have been killed"};
  return *found;
}

bool follows(const RedisServer& replica, const RedisServer& primary) {
  const redis::Reply info = replica.ask("INFO", "replication");
  return info.info("master_port") == std::to_string(primary.port()) && info.info("master_link_status") == "up" &&
         info.info_number("slave_repl_offset") > 0;
}

std::string node_id(const RedisServer& node) { return std::string{node.ask("CLUSTER", "MYID").text()}; }

}  // namespace

RedisSentinels::RedisSentinels(const Options& options) {
  const Words settings = joined({"repl-ping-replica-period 1"}, options.settings);
  const auto add = [&](std::deque<RedisServer>& group, const Words& lines, RedisServer::Kind kind) -> RedisServer& {
    return group.emplace_back(lines, kind, free_port(), options.places[group.size() % options.places.size()]);
  };
  const RedisServer& first = add(servers, settings, RedisServer::Kind::server);
  const std::string its_address = fmt::format("{} {}", first.host(), first.port());
  while (servers.size() <= options.replicas) {
    add(servers, joined({"replicaof " + its_address}, settings), RedisServer::Kind::server);
  }
  for (const RedisServer& server : servers) {
    see_to_it("the replicas follow", [&] { return &server == &first || follows(server, first); });
  }
  const Words watch{fmt::format("sentinel monitor main {} 2", its_address),
                    "sentinel down-after-milliseconds main 1000", "sentinel failover-timeout main 3000"};
  while (sentinels.size() < 3)
    hasten(add(sentinels, joined(watch, options.sentinel_settings), RedisServer::Kind::sentinel));
  for (const RedisServer& sentinel : sentinels) {
    see_to_it("the Sentinels know each other and the replicas", [&] {
      return sentinel.ask("SENTINEL", "SENTINELS", "main").size() == 2 &&
             sentinel.ask("SENTINEL", "REPLICAS", "main").size() == options.replicas;
    });
  }
}

std::string RedisSentinels::url(std::string_view credentials) const {
  return url_of("redis+sentinel", credentials, sentinels) + "/main";
}

RedisServer& RedisSentinels::primary() {
  return at_port(servers, first_running(sentinels).ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1].number());
}

std::vector<RedisServer*> RedisSentinels::replicas() {
  std::vector<RedisServer*> others;
  const RedisServer& leader = primary();
  for (RedisServer& server : servers) {
    if (&server != &leader) others.push_back(&server);
  }
  return others;
}

void RedisSentinels::await_successor_of(const RedisServer& old) {
  try {
    see_to_it("a replica is promoted", [&] { return &primary() != &old; });
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{failure.what() + first_running(sentinels).log()};
  }
}

RedisServer& RedisSentinels::kill_primary() {
  RedisServer& old = primary();
  old.kill();
  await_successor_of(old);
  return old;
}

// Sentinel refuses while one is under way. On a busy machine it may give that one up, and never tries again by itself.
void RedisSentinels::switch_over() {
  const RedisServer& old = primary();
  see_to_it("Sentinel replaces the primary", [&] {
    if (&primary() != &old) return true;
    first_running(sentinels).ask("SENTINEL", "FAILOVER", "main");
    return false;
  });
}

void RedisSentinels::revive(RedisServer& server) {
  server.start();
  server.ask("REPLICAOF", primary().host(), primary().port());
  see_to_it("it has caught up", [&] { return follows(server, primary()); });
}

void RedisSentinels::hasten(const RedisServer& sentinel) {
  sentinel.ask("SENTINEL", "DEBUG", "info-period", 500, "ping-period", 200, "publish-period", 200, "tilt-period", 1000);
}

bool RedisSentinels::whole() try {
  const RedisServer& leader = primary();
  const auto is_calm = [&](const RedisServer& sentinel) {
    const redis::Reply info = sentinel.ask("INFO", "sentinel");
    const redis::Report report = [&] {
      redis::Connection connection{{.host = sentinel.host(), .port = sentinel.port(), .user = "tester"}, {}};
      return ask_sentinel(connection, "main");
    }();
    const redis::Shard& shard = report.shards.front();
    return info.info_number("sentinel_tilt") == 0 && info.info("master0").contains("status=ok") &&
           !shard.failing_over && shard.primary.port == leader.port();
  };
  return leader.ask("INFO", "replication").info("role") == "master" && std::ranges::all_of(sentinels, is_calm) &&
         std::ranges::all_of(replicas(), [&](const RedisServer* replica) { return follows(*replica, leader); });
} catch (const redis::Failure&) {
  return false;
}

RedisCluster::RedisCluster(const Options& options) {
  constexpr std::size_t slots = 16'384;
  for (std::size_t index = 0; index < options.shards * (1 + options.replicas); ++index) {
    const int bus = free_port();
    const RedisServer& node = nodes.emplace_back(
        joined({"cluster-enabled yes", fmt::format("cluster-port {}", bus), "cluster-node-timeout 2000",
                "cluster-allow-replica-migration no", "repl-ping-replica-period 1"},
               options.settings));
    node.ask("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    if (index < options.shards) {
      node.ask("CLUSTER", "ADDSLOTSRANGE", slots * index / options.shards, slots * (index + 1) / options.shards - 1);
    }
    for (std::size_t other = 0; other < index; ++other)
      nodes[other].ask("CLUSTER", "MEET", "127.0.0.1", node.port(), bus);
  }
  for (std::size_t index = options.shards; index < nodes.size(); ++index) {
    const std::string primary = node_id(nodes[index % options.shards]);
    see_to_it("a replica knows its primary",
              [&] { return nodes[index].ask("CLUSTER", "REPLICATE", primary).text() == "OK"; });
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const RedisServer& node = nodes[index];
    see_to_it("the Cluster is whole", [&] {
      for (std::size_t shard = 0; shard < options.shards; ++shard) {
        if (node.ask("CLUSTER", "REPLICAS", node_id(nodes[shard])).size() != options.replicas) return false;
      }
      return node.ask("CLUSTER", "INFO").text().contains("cluster_state:ok") &&
             (index < options.shards || follows(node, nodes[index % options.shards]));
    });
  }
}

std::string RedisCluster::url(std::string_view credentials) const {
  return url_of("redis+cluster", credentials, nodes);
}

std::uint64_t RedisCluster::slot_of(std::string_view key) const {
  return first_running(nodes).ask("CLUSTER", "KEYSLOT", key).number();
}

RedisServer& RedisCluster::primary_of(std::string_view key) {
  const std::uint64_t slot = slot_of(key);
  const redis::Reply ranges = first_running(nodes).ask("CLUSTER", "SLOTS");
  for (std::size_t index = 0;; ++index) {
    const redis::Element range = ranges[index];
    if (range[0].number() <= slot && slot <= range[1].number()) return at_port(nodes, range[2][1].number());
  }
}

std::vector<RedisServer*> RedisCluster::replicas_of(const RedisServer& primary) {
  std::vector<RedisServer*> replicas;
  for (RedisServer& node : nodes) {
    if (node.runs() && follows(node, primary)) replicas.push_back(&node);
  }
  return replicas;
}

RedisServer& RedisCluster::kill_primary_of(std::string_view key) {
  RedisServer& old = primary_of(key);
  old.kill();
  see_to_it("a replica is promoted", [&] { return &primary_of(key) != &old; });
  return old;
}

void RedisCluster::switch_over(std::string_view key) {
  const RedisServer& old = primary_of(key);
  see_to_it("it has a replica", [&] { return !replicas_of(old).empty(); });
  replicas_of(old).front()->ask("CLUSTER", "FAILOVER");
  see_to_it("a replica is promoted", [&] { return &primary_of(key) != &old; });
}

void RedisCluster::move_slot(std::string_view key, const RedisServer& to,
                             const std::function<void(std::size_t)>& meanwhile) {
  const RedisServer& from = primary_of(key);
  if (&from == &to) return;
  const std::uint64_t slot = slot_of(key);
  see_to_it("the target knows the owner",
            [&] { return to.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", node_id(from)).text() == "OK"; });
  from.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", node_id(to));
  while (true) {
    if (meanwhile) meanwhile(from.ask("CLUSTER", "COUNTKEYSINSLOT", slot).number());
    const redis::Reply next = from.ask("CLUSTER", "GETKEYSINSLOT", slot, 1);
    if (next.size() == 0) break;
    from.ask("MIGRATE", "127.0.0.1", to.port(), next[0].text(), 0, 5'000, "AUTH2", "tester", "any");
  }
  for (const RedisServer* node : {&to, &from}) node->ask("CLUSTER", "SETSLOT", slot, "NODE", node_id(to));
  see_to_it("the slot has moved", [&] { return &primary_of(key) == &to; });
}

}  // namespace skald::test
