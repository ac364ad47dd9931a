#include <set>

#include "common/redis_report.hpp"

namespace skald::redis {
namespace {

// Sentinel describes each server in a list of names and values.
std::string_view field_of(Element server, std::string_view name) {
  for (std::size_t index = 0; index < server.size(); index += 2) {
    if (server[index].text() == name) return server[index + 1].text();
  }
  return {};
}

Duration silence_of(Element server) { return Duration{number_in(field_of(server, "last-ok-ping-reply"))}; }

}  // namespace

Report ask_sentinel(Connection& sentinel, const std::string& name) {
  Report report;
  // The primary comes last, so that a failover between the replies cannot go unseen.
  for (const char* topic : {"REPLICAS", "SENTINELS", "MASTER"}) sentinel.queue(Command{"SENTINEL", topic, name});
  const Reply replicas = sentinel.receive();
  const Reply peers = sentinel.receive();
  const Reply primary = sentinel.receive();

  std::set<std::string_view> priorities;
  for (std::size_t index = 0; index < replicas.size(); ++index) {
    const bool has_told_its_priority = field_of(replicas[index], "master-host") != "?";
    if (has_told_its_priority) priorities.insert(field_of(replicas[index], "slave-priority"));
  }
  std::vector<Duration> silences{Duration{}};
  for (std::size_t index = 0; index < peers.size(); ++index) silences.push_back(silence_of(peers[index]));

  report.epoch = number_in(field_of(primary, "config-epoch"));
  report.shards.push_back(
      {.primary = {std::string{field_of(primary, "ip")}, static_cast<int>(number_in(field_of(primary, "port")))},
       .slots = {{0, slot_count - 1}},
       .replicas = replicas.size(),
       .freshest_succeeds = priorities.size() <= 1,
       .failing_over = field_of(primary, "flags").contains("failover_in_progress"),
       .with_majority = report.asked - std::max(silence_of(primary), silence_of_majority(silences))});
  // Until every replica has been told, a failover's leader still describes the old primary, under the new epoch.
  if (Shard& shard = report.shards.front(); shard.failing_over) {
    const Reply current = sentinel.ask(Command{"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name});
    const Node promoted{std::string{current[0].text()}, static_cast<int>(current[1].number())};
    shard.failing_over = std::exchange(shard.primary, promoted) == promoted;
  }
  return report;
}

}  // namespace skald::redis
