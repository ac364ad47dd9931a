#include "orchestrator/store/archive_reader.hpp"

#include <algorithm>
#include <ranges>

#include "orchestrator/saga/saga.hpp"

namespace skald::store {
namespace {

using redis::Command;
using scheduler::Browse;
using scheduler::Mark;

constexpr std::size_t bytes_per_read = 8 * limits::mib;
constexpr Duration room_shelf_life{2};

// A tenth of maxmemory is kept for the sagas that have been accepted already.
std::int64_t room_in(const redis::Reply& memory) {
  const auto limit = static_cast<std::int64_t>(memory.info_number("maxmemory"));
  const auto used =
      static_cast<std::int64_t>(memory.info_number("used_memory") - memory.info_number("mem_not_counted_for_evict"));
  return limit == 0 ? scheduler::Fetched{}.room : limit - limit / 10 - used;
}

void require_commit(bool held) {
  if (!held) throw redis::Failure{"it lacks the latest commits", true};
}

// What a successor has archived makes no sense to our scheduler: the two hand out the same serials. The writer will
// learn that it is deposed, and end the tenure.
void require_owner(const redis::Reply& found, std::string_view owner) {
  if (found.text() != owner) throw redis::Failure{"the partition has another owner", true};
}

Mark mark_of(const ShelfEntry::Row& row) { return {row.position, row.serial}; }

bool comes_before(const Browse& browse, Mark first, Mark second) {
  return browse.up_to ? first < second : second < first;
}

// The rows next in line on each shelf, merged.
struct Merged {
  std::vector<redis::Reply> replies;  // The rows point into these.
  std::vector<ShelfEntry::Row> rows;
  std::optional<Mark> horizon;  // Past it, some shelf has not been read.
};

Merged read_shelves(redis::Connection& redis, const Keys& keys, const Browse& browse) {
  // The first entry may be one that was read before, so two is the least that makes progress.
  const std::size_t count = std::clamp<std::size_t>(browse.limit + 1, 2, 16);
  for (const scheduler::Shelf& shelf : browse.shelves) {
    redis.queue(Command{browse.up_to ? "XRANGE" : "XREVRANGE", keys.shelf(shelf), browse.from.position,
                        browse.up_to.value_or(0), "COUNT", count});
  }
  Merged merged;
  for (std::size_t shelf = 0; shelf < browse.shelves.size(); ++shelf) {
    const redis::Reply& entries = merged.replies.emplace_back(redis.receive());
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const ShelfEntry entry{StreamEntry{entries[index]}};
      merged.rows.insert(merged.rows.end(), entry.rows.begin(), entry.rows.end());
    }
    if (entries.size() < count) continue;
    const Position last = merged.rows.back().position;
    const Mark reached = browse.up_to ? Mark::after(last) : Mark{last, 0};
    if (!merged.horizon || comes_before(browse, reached, *merged.horizon)) merged.horizon = reached;
  }
  std::erase_if(merged.rows, [&](const ShelfEntry::Row& row) {
    return row.serial >= browse.serials_below || !row.id.contains(browse.id_part) ||
           !comes_before(browse, browse.from, mark_of(row)) ||
           (merged.horizon && comes_before(browse, *merged.horizon, mark_of(row)));
  });
  std::ranges::sort(merged.rows, [&](Mark first, Mark second) { return comes_before(browse, first, second); }, mark_of);
  const auto same = [](const auto& first, const auto& second) { return mark_of(first) == mark_of(second); };
  merged.rows.erase(std::unique(merged.rows.begin(), merged.rows.end(), same), merged.rows.end());
  return merged;
}

}  // namespace

std::vector<std::string> ArchiveReader::journals(redis::Connection& redis, std::uint64_t committed,
                                                 std::span<const std::string_view> ids,
                                                 std::optional<redis::Reply>* memory) const {
  Command ask{"HMGET", keys_.archive};
  for (const std::string_view id : ids) ask.add(id);
  redis.queue(Command{"HGET", keys_.meta, "commit"});
  redis.queue(ask);
  const Command who_owns{"HGET", keys_.meta, "owner"};
  redis.queue(who_owns);
  if (memory != nullptr) redis.queue(Command{"INFO", "memory"});
  require_commit(redis.receive().number() >= committed);
  const redis::Reply found = redis.receive();
  require_owner(redis.receive(), owner_);
  if (memory != nullptr) *memory = redis.receive();

  std::vector<std::string> journals;
  journals.reserve(ids.size());
  bool any_bulky = false;
  for (std::size_t bytes = 0; journals.size() < ids.size() && bytes < bytes_per_read; bytes += journals.back().size()) {
    const std::size_t index = journals.size();
    const bool bulky = !found[index].is_nil() && found[index].text().empty();
    journals.emplace_back(bulky ? redis.ask(Command{"HGET", keys_.bulky, ids[index]}).text() : found[index].text());
    any_bulky = any_bulky || bulky;
  }
  if (any_bulky) require_owner(redis.ask(who_owns), owner_);
  return journals;
}

scheduler::Fetched ArchiveReader::fetch(redis::Connection& redis, std::uint64_t committed,
                                        const std::vector<std::string>& ids) {
  const auto now = std::chrono::steady_clock::now();
  const std::vector<std::string_view> views{ids.begin(), ids.end()};
  std::optional<redis::Reply> memory;
  std::vector<std::string> found;
  if (ids.empty()) {
    memory = redis.ask(Command{"INFO", "memory"});
  } else {
    found = journals(redis, committed, views, now < room_known_until_ ? nullptr : &memory);
  }
  if (memory) {
    room_ = room_in(*memory);
    room_known_until_ = now + room_shelf_life;
  }
  return {std::move(found), room_};
}

scheduler::Browsed ArchiveReader::browse(redis::Connection& redis, std::uint64_t committed,
                                         const Browse& browse) const {
  require_commit(holds_commit(redis, keys_, committed));
  Merged merged = read_shelves(redis, keys_, browse);
  scheduler::Browsed browsed{{}, merged.horizon};
  if (merged.rows.size() > browse.limit) {
    merged.rows.resize(browse.limit);
    browsed.resume_from = mark_of(merged.rows.back());
  }
  drop_superseded(redis, keys_, merged.rows);
  if (merged.rows.empty()) return browsed;

  const std::vector<std::string_view> ids{std::from_range, merged.rows | std::views::transform(&ShelfEntry::Row::id)};
  std::vector<std::string> found = journals(redis, committed, ids, nullptr);
  if (found.size() < ids.size()) browsed.resume_from = mark_of(merged.rows[found.size() - 1]);
  for (std::size_t index = 0; index < found.size(); ++index) {
    // It may have expired since the shelf was read, and its id may even have been used again.
    if (found[index].empty() || saga::Saga::opening_of(found[index]).serial != merged.rows[index].serial) continue;
    browsed.rows.push_back({mark_of(merged.rows[index]), std::move(found[index])});
  }
  return browsed;
}

}  // namespace skald::store
