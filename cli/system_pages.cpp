#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "cli/pages.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

std::string commas(const std::vector<std::string>& words) { return fmt::format("{}", fmt::join(words, ", ")); }

std::string share_of(std::uint64_t used, std::uint64_t limit) {
  return in_megabytes(used) + (limit == 0 ? ", with no limit" : " of " + in_megabytes(limit));
}

std::string rates_of(const Stats& stats, const Stats& earlier) {
  if (stats.epoch != earlier.epoch || stats.at <= earlier.at) return "";
  const auto rate = [&](std::uint64_t Stats::Saga::* total) {
    double gain = 0;
    for (const Stats::Saga& saga : stats.sagas) gain += static_cast<double>(saga.*total);
    for (const Stats::Saga& saga : earlier.sagas) gain -= static_cast<double>(saga.*total);
    return gain * 1000 / static_cast<double>(stats.at - earlier.at);
  };
  return fmt::format("{:.0f} started, {:.0f} completed, {:.0f} compensated", rate(&Stats::Saga::started),
                     rate(&Stats::Saga::completed), rate(&Stats::Saga::compensated));
}

Cell hindrance_of(const Stats::Handler& handler) {
  if (handler.workers == 0) return {"no worker offers it", handler.queued > 0 ? Tint::bad : Tint::warning};
  std::vector<std::string> notes;
  if (handler.breaker) notes.push_back("breaker " + *handler.breaker);
  if (handler.concurrency) notes.push_back(fmt::format("at most {} at once", *handler.concurrency));
  return {commas(notes), tint_of(handler.breaker.value_or(""))};
}

std::string workers_of(const Stats& stats) {
  if (stats.workers.empty()) return paragraph("No worker is connected.", Tint::warning);
  std::map<std::optional<std::string>, std::set<std::optional<std::string>>> served;  // By worker.
  for (const Stats::Worker& connection : stats.workers) served[connection.name].insert(connection.orchestrator);
  Table table{"WORKER", "CONNECTED", "ORCHESTRATORS", "HOLDING", "CAPACITY", "HANDLERS"};
  for (const Stats::Worker& worker : workers_in(stats)) {
    table.add({worker.name.value_or("(no name)"), moment(worker.since),
               Cell::count(worker.name ? served[worker.name].size() : 1), Cell::count(worker.holding),
               Cell::count(worker.capacity), commas(worker.handlers)});
  }
  return table.lines();
}

std::string handlers_of(const Stats& stats) {
  if (stats.handlers.empty()) return "";
  Table table{"HANDLER", "WORKERS", "QUEUED", "HELD", "SENT", "RETRIES", "NOTE"};
  for (const Stats::Handler& handler : stats.handlers) {
    table.add({handler.handler, Cell::count(handler.workers), Cell::count(handler.queued, Tint::warning),
               Cell::count(handler.holding), Cell::count(handler.sent), Cell::count(handler.retries),
               hindrance_of(handler)});
  }
  return "\n" + table.lines();
}

std::string locks_of(const Stats& stats) {
  if (stats.locks.empty()) return "";
  constexpr std::size_t uncontended_shown = 10;
  Table table{"LOCK", "WAITING", "HOLDER"};
  std::size_t shown = 0;
  for (const Stats::Lock& lock : stats.locks) {
    if (lock.waiting == 0 && shown >= uncontended_shown) break;
    table.add({lock.name, Cell::count(lock.waiting, Tint::warning), lock.holder});
    ++shown;
  }
  const std::size_t more = stats.locks_held - shown;
  return "\n" + table.lines() + (more == 0 ? "" : paragraph(fmt::format("and {} more", more), Tint::faint));
}

std::string partitions_of(const Stats& stats) {
  if (!stats.partitions || stats.partitions->size() < 2) return "";
  Table table{"PARTITION", "EPOCH", "IN MEMORY", "ORCHESTRATOR"};
  for (const auto& [partition, epoch, sagas, orchestrator] : *stats.partitions) {
    table.add({Cell::count(partition), Cell::count(epoch), Cell::count(sagas), orchestrator});
  }
  return "\n" + table.lines();
}

std::string orchestrators_of(const Health& health) {
  if (!health.orchestrators || health.orchestrators->empty()) return "";
  Table table{"ORCHESTRATOR", "JOINED", "PARTITIONS"};
  std::uint64_t unowned = health.partitions.value_or(0);
  for (const auto& [endpoint, since, leaving, partitions] : *health.orchestrators) {
    table.add({leaving ? Cell{endpoint + " (leaving)", Tint::warning} : Cell{endpoint}, moment(since),
               partitions.empty() ? "none: it stands by" : fmt::format("{}", fmt::join(partitions, ", "))});
    unowned -= std::min<std::uint64_t>(unowned, partitions.size());
  }
  return "\n" + table.lines() +
         (unowned == 0 ? "" : paragraph(counted(unowned, "partition") + " with no owner", Tint::bad));
}

}  // namespace

std::vector<Stats::Worker> workers_in(const Stats& stats) {
  std::vector<Stats::Worker> workers;
  std::map<std::string_view, std::size_t> places;
  for (const Stats::Worker& connection : stats.workers) {
    const std::size_t place =
        connection.name ? places.try_emplace(*connection.name, workers.size()).first->second : workers.size();
    if (place == workers.size()) workers.push_back({.name = connection.name, .since = connection.since});
    Stats::Worker& worker = workers[place];
    worker.since = std::min(worker.since, connection.since);
    worker.capacity += connection.capacity;
    worker.holding += connection.holding;
    for (const std::string& handler : connection.handlers) {
      if (!std::ranges::contains(worker.handlers, handler)) worker.handlers.push_back(handler);
    }
  }
  return workers;
}

std::string stats_page(const Stats& stats, const Stats* earlier) {
  Table sagas{"SAGA", "RUNNING", "COMPENSATING", "STUCK", "COMPLETED", "COMPENSATED"};
  for (const Stats::Saga& each : stats.sagas) {
    sagas.add({each.saga, Cell::count(each.running, Tint::busy), Cell::count(each.compensating, Tint::warning),
               Cell::count(each.stuck, Tint::bad), Cell::count(each.completed), Cell::count(each.compensated)});
  }
  Table rest;
  if (earlier != nullptr) rest.add_if_set("per second", rates_of(stats, *earlier));
  rest.add_if_set("workers", std::to_string(workers_in(stats).size()));
  rest.add_if_set("memory", share_of(stats.memory.used, stats.memory.limit));
  if (const auto& oldest = stats.oldest) {
    rest.add_if_set("oldest", fmt::format("{}, started {}", oldest->id, moment(oldest->started_at)));
  }
  return sagas.lines() + "\n" + rest.lines() + partitions_of(stats);
}

std::string workers_page(const Stats& stats) { return workers_of(stats) + handlers_of(stats) + locks_of(stats); }

std::string troubles_page(const Troubles& troubles) {
  if (troubles.groups.empty()) return paragraph("No saga is stuck or in trouble.", Tint::good);
  Table table{"SAGAS", "GROUP", "OLDEST", "ITS MESSAGE"};
  for (const Troubles::Group& group : troubles.groups) {
    table.add({Cell::count(group.count),
               {group.group, group.kind == "stuck" ? Tint::bad : Tint::warning},
               moment(group.started_at),
               group.message});
  }
  return table.lines();
}

std::string definitions_page(const Definitions& definitions) {
  if (definitions.definitions.empty()) return paragraph("Nothing is defined yet. Use: skald define FILE");
  Table table{"SAGA", "VERSION", "STEPS", "HANDLERS"};
  for (const Definitions::Latest& each : definitions.definitions) {
    table.add({each.saga, Cell::count(each.version), Cell::count(each.steps), commas(each.handlers)});
  }
  return table.lines();
}

std::string health_page(const View<Health>& health) {
  const Health::Redis& redis = health.redis;
  Table table;
  table.add_if_set("serving", health.serving ? Cell{"yes", Tint::good} : Cell{"no", Tint::bad});
  table.add_if_set("trouble", {redis.trouble.value_or(""), Tint::bad});
  table.add_if_set("endpoint", health.endpoint.value_or(""));
  table.add_if_set("release", health.release);
  table.add_if_set("started", moment(health.started_at));
  table.add_if_set("namespace", health.fields.data()["namespace"].as<std::string>());
  if (health.partitions) table.add_if_set("partitions", std::to_string(*health.partitions));
  table.add_if_set("durability", health.durability);
  table.add_if_set("retention", format_duration(Duration{health.retention_ms}));
  table.add_if_set("store", redis.name + (redis.version ? ", version " + *redis.version : ""));
  if (redis.used_memory) table.add_if_set("its memory", share_of(*redis.used_memory, redis.maxmemory.value_or(0)));
  return table.lines() + orchestrators_of(health);
}

}  // namespace skald::cli
