#include "orchestrator/store/retention.hpp"

namespace skald::store {
namespace {

constexpr std::size_t entries_per_read = 32;
constexpr std::size_t sagas_per_slice = 2048;
constexpr std::size_t cost_of_a_read = 128;  // In sagas, so that a slice does not visit thousands of shelves.
constexpr Duration gathering{200};           // Waiting a little lets many go at once.

}  // namespace

Time Retention::due_for(Time archived_at) const { return archived_at + length_ + gathering; }

void Retention::watch(const scheduler::Shelf& shelf, Time archived_at) {
  Time& due = due_.try_emplace(shelf, never).first->second;
  due = std::min(due, due_for(archived_at));
  next_due_ = std::min(next_due_, due);
}

void Retention::expire(redis::Connection& redis, std::uint64_t committed, Time now, Transaction& transaction) {
  if (now < next_due_ || !holds_commit(redis, keys_, committed)) return;
  // If Redis fails halfway the transaction is dropped, so nothing is noted until all is read.
  std::multimap<Time, std::pair<const scheduler::Shelf*, Time*>> overdue;
  for (auto& [shelf, due] : due_) {
    if (due <= now) overdue.emplace(due, std::pair{&shelf, &due});
  }
  std::vector<std::pair<Time*, Time>> changes;
  std::size_t budget = sagas_per_slice;
  for (auto next = overdue.begin(); next != overdue.end() && budget > 0; ++next) {
    const auto [shelf, due] = next->second;
    changes.emplace_back(due, expire_shelf(redis, keys_.shelf(*shelf), now, transaction, budget));
  }
  for (const auto& [due, next] : changes) *due = next;
  next_due_ = never;
  for (const auto& [shelf, due] : due_) next_due_ = std::min(next_due_, due);
}

Time Retention::expire_shelf(redis::Connection& redis, const std::string& shelf, Time now, Transaction& transaction,
                             std::size_t& budget) const {
  const redis::Reply entries = redis.ask(redis::Command{"XRANGE", shelf, "-", "+", "COUNT", entries_per_read});
  std::vector<ShelfEntry::Row> rows;
  Time next = entries.size() == entries_per_read ? now : never;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const ShelfEntry entry{StreamEntry{entries[index]}};
    if (entry.archived_at + length_ > now || rows.size() >= budget) {
      next = rows.size() >= budget ? now : due_for(entry.archived_at);
      break;
    }
    rows.append_range(entry.rows);
  }
  budget -= std::min(budget, rows.size() + cost_of_a_read);
  if (rows.empty()) return next;

  const Position last = rows.back().position;
  const std::vector<std::string_view> archived_twice = drop_superseded(redis, keys_, rows);
  std::vector<std::string_view> ids;
  ids.reserve(rows.size());
  for (const ShelfEntry::Row& row : rows) ids.push_back(row.id);
  transaction.call_with_all("HDEL", keys_.archive, ids);
  if (redis.ask(redis::Command{"EXISTS", keys_.bulky}).number() > 0)
    transaction.call_with_all("HDEL", keys_.bulky, ids);
  transaction.call_with_all("HDEL", keys_.reopened, archived_twice);
  transaction.call("XTRIM", shelf, "MINID", last + 1);
  return next;
}

}  // namespace skald::store
