#include "events/flows.hpp"

#include <unordered_set>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "common/writer.hpp"
#include "events/repeats.hpp"

namespace skald::events {
namespace {

// A flow may be watched from several types at once. No type has a space in it.
std::string watch_name(std::string_view first_type, std::string_view flow) {
  std::string name;
  name.reserve(first_type.size() + 1 + flow.size());
  return name.append(first_type).append(" ").append(flow);
}

std::optional<Watched> read_watched(const Session& session, std::string_view name) {
  const redis::Reply reply = session.ask("HGET", session.keys.watched, name);
  if (reply.is_nil()) return std::nullopt;
  std::string_view stored = reply.text();
  const Time began{Duration{take_number(stored)}};
  const Time deadline{Duration{take_number(stored)}};
  const std::string timeout{take_text(stored)};
  return Watched{Shown{Record::read(stored).event}, began, deadline, timeout};
}

// Not with HMGET, since each value holds a whole event.
template <typename ByName>
std::unordered_set<std::string> watched_among(const Session& session, const ByName& flows) {
  std::unordered_set<std::string> found;
  if (session.ask("HLEN", session.keys.watched).number() <= 2 * flows.size()) {
    const redis::Reply names = session.ask("HKEYS", session.keys.watched);
    for (std::size_t index = 0; index < names.size(); ++index) found.emplace(names[index].text());
    return found;
  }
  for (const auto& flow : flows) session.redis.queue(redis::Command{"HEXISTS", session.keys.watched, flow.first});
  for (const auto& flow : flows) {
    if (session.redis.receive().number() == 1) found.insert(flow.first);
  }
  return found;
}

// A batch of the earliest. Their names go into `names`.
std::vector<Watched> overdue_at(const Session& session, Time time, std::vector<std::string>& names) {
  constexpr std::size_t most_flows = 1'000;
  const redis::Reply due =
      session.ask("ZRANGE", session.keys.deadlines, "-inf", fmt::format("({}", time.time_since_epoch().count()),
                  "BYSCORE", "LIMIT", 0, most_flows);
  std::vector<Watched> flows;
  for (std::size_t index = 0, bytes = 0; index < due.size() && bytes < limits::payload_bytes; ++index) {
    if (auto flow = read_watched(session, names.emplace_back(due[index].text()))) {
      const Event& first = *flows.emplace_back(*std::move(flow)).first;
      bytes += first.meta.bytes().size() + first.data.bytes().size();
    }
  }
  return flows;
}

}  // namespace

std::optional<Watched> find_watched(const Session& session, std::string_view first_type, std::string_view flow) {
  return read_watched(session, watch_name(first_type, flow));
}

StalledFlows stalled_flows(const Session& session, std::size_t limit, std::size_t skipped) {
  const Keys& keys = session.keys;
  StalledFlows page{.total = session.ask("ZCARD", keys.stalled).number(),
                    .open = session.ask("ZCARD", keys.deadlines).number()};
  if (limit == 0 || skipped >= page.total) return page;
  const auto listed = session.ask("ZRANGE", keys.stalled, skipped, skipped + std::min(limit, page.total) - 1, "REV");
  for (std::size_t index = 0, bytes = 0; index < listed.size() && bytes < limits::listing_bytes; ++index) {
    if (auto flow = read_watched(session, listed[index].text())) {
      bytes += page.flows.emplace_back(*std::move(flow)).first->data.bytes().size();
    }
  }
  return page;
}

Result<> dismiss(const Session& session, std::string_view first_type, std::string_view flow) {
  const std::string name = watch_name(first_type, flow);
  Transaction transaction{session.keys};
  transaction.expect("1", "ZREM", session.keys.stalled, name);
  transaction.call("HDEL", session.keys.watched, name);
  if (transaction.commit(session)) return {};
  return refuse(Code::not_found, "the flow {} is not stalled after {}", quote(flow), quote(first_type));
}

Watcher::Watcher(const Registry& registry) : by_first_{registry.watches()}, endings_{registry.endings()} {}

void Watcher::see(const Event& event, std::string_view record, Time at) {
  if (const auto ends = endings_.find(event.type); ends != endings_.end()) {
    for (const std::string_view first : ends->second) changes_[watch_name(first, event.flow)] = {.ended = true};
  }
  const auto begins = by_first_.find(event.type);
  if (begins == by_first_.end()) return;
  Change& change = changes_[watch_name(event.type, event.flow)];
  if (change.watch == nullptr) change = {change.ended, begins->second, record, at};
}

// Even a flow that began and ended in this round is looked up, since its first event may have been a repeat.
void Watcher::write(const Session& session, Transaction& transaction) const {
  if (changes_.empty()) return;
  const Keys& keys = session.keys;
  const std::unordered_set<std::string> known = watched_among(session, changes_);
  std::vector<std::string> ended, begun, deadlines;
  for (const auto& [name, change] : changes_) {
    const bool stored = known.contains(name);
    if (stored && change.ended) ended.push_back(name);
    if (change.watch == nullptr || (stored && !change.ended)) continue;
    const std::int64_t began = change.at.time_since_epoch().count();
    std::string watched;
    Writer out{watched};
    out.write(began);
    out.write(began + change.watch->limit_ms);
    out.write(std::string_view{change.watch->timeout});
    begun.push_back(name);
    begun.push_back(std::move(watched.append(change.record)));
    deadlines.push_back(std::to_string(began + change.watch->limit_ms));
    deadlines.push_back(name);
  }
  transaction.call_with_all("HDEL", keys.watched, ended);
  transaction.call_with_all("ZREM", keys.deadlines, ended);
  transaction.call_with_all("ZREM", keys.stalled, ended);
  transaction.call_with_all("HSET", keys.watched, begun);
  transaction.call_with_all("ZADD", keys.deadlines, deadlines);
}

void stall(const Session& session, Time time, Transaction& transaction) {
  const Keys& keys = session.keys;
  std::vector<std::string> overdue, forgotten, stalled;
  const std::vector<Watched> due = overdue_at(session, time, overdue);
  if (overdue.empty()) return;
  const Registry registry = Registry::read(session);
  const auto watches = registry.watches();
  const std::set<const Watched*> repeats = ended_before(session, due, registry.endings());
  for (const Watched& flow : due) {
    const Event& first = *flow.first;
    if (!watches.contains(first.type) || repeats.contains(&flow)) {
      forgotten.push_back(watch_name(first.type, first.flow));
      continue;
    }
    stalled.push_back(std::to_string(flow.deadline.time_since_epoch().count()));
    stalled.push_back(watch_name(first.type, first.flow));
    if (flow.timeout.empty()) continue;
    const std::string id = digest({{}, first.flow, first.type, first.id});
    transaction.append({.event = {flow.timeout, first.flow, id, first.id, std::max(first.hops, first.hops + 1), "skald",
                                  first.meta, first.data}});
  }
  transaction.call_with_all("ZREM", keys.deadlines, overdue);
  transaction.call_with_all("HDEL", keys.watched, forgotten);
  transaction.call_with_all("ZADD", keys.stalled, stalled);
}

}  // namespace skald::events
