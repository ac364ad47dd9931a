#include "orchestrator/store/known_ids.hpp"

#include <algorithm>

namespace skald::store {
namespace {

// A filter takes 2 bytes for each id that it has room for.
constexpr std::size_t least_ids = std::size_t{1} << 17;
constexpr std::size_t most_ids = std::size_t{1} << 27;
constexpr std::size_t room_to_grow = 4;

constexpr std::size_t ids_per_slice = 2048;
constexpr std::size_t ids_worth_a_read = 64;
constexpr std::size_t most_entries_per_read = 128;

}  // namespace

std::shared_ptr<const IdFilter> KnownIds::filter() const {
  const std::lock_guard lock{mutex_};
  return current_;
}

void KnownIds::add(const scheduler::Batch& batch) {
  for (const auto& [shelf, sagas] : batch.archived) {
    watch(shelf);
    if (current_) current_->add(sagas);
    if (next_) next_->add(sagas);
  }
}

void KnownIds::begin_next(redis::Connection& redis) {
  const std::size_t archived = redis.ask(redis::Command{"HLEN", keys_.archive}).number();
  read_up_to_ = redis.ask(redis::Command{"HGET", keys_.meta, "log_end"}).number();
  next_ = std::make_shared<IdFilter>(std::clamp(room_to_grow * archived, least_ids, most_ids),
                                     keys_.charter.secret_bytes());
  for (const scheduler::Shelf& shelf : shelves_) {
    if (archived > 0) unread_.push_back({keys_.shelf(shelf)});
  }
  due_at_ = std::max(next_->capacity(), 3 * archived);
}

void KnownIds::read_slice(redis::Connection& redis, std::uint64_t committed) {
  if (!next_ && current_ && current_->added() < due_at_) return;
  if (!holds_commit(redis, keys_, committed)) return;
  if (!next_) begin_next(redis);
  for (std::size_t ids = 0; !unread_.empty() && ids < ids_per_slice; ids += ids_worth_a_read) {
    Unread& unread = unread_.back();
    const std::size_t asked = entries_per_read_;
    const redis::Reply entries =
        redis.ask(redis::Command{"XRANGE", unread.shelf, unread.from, read_up_to_, "COUNT", asked});
    const std::size_t before = next_->added();
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const StreamEntry entry{entries[index]};
      next_->add(ShelfEntry{entry}.rows);
      unread.from = entry.position + 1;
    }
    const std::size_t found = next_->added() - before;
    ids += std::max(found, entries.size() * ids_per_slice / most_entries_per_read);
    // An entry lists one saga or thousands, so each read is sized by the one before.
    entries_per_read_ =
        std::clamp<std::size_t>(asked * ids_per_slice / (found + 1), 1, std::min(4 * asked, most_entries_per_read));
    if (entries.size() < asked) unread_.pop_back();
  }
  if (!unread_.empty()) return;
  const std::lock_guard lock{mutex_};
  current_ = std::exchange(next_, nullptr);
}

}  // namespace skald::store
