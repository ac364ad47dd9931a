#include "orchestrator/store/transaction.hpp"

#include <algorithm>
#include <map>

namespace skald::store {
namespace {

using scheduler::Archived;
using scheduler::Batch;

// Pairs of an id and what the hash of that name is to hold for it.
struct Journals {
  std::vector<std::string_view> archive, bulky;

  // Says whether it is bulky.
  bool add(const Archived& saga) {
    const bool is_bulky = saga.journal.size() > bulky_bytes;
    archive.insert(archive.end(), {saga.id, is_bulky ? std::string_view{} : saga.journal});
    if (is_bulky) bulky.insert(bulky.end(), {saga.id, saga.journal});
    return is_bulky;
  }
};

void add_archived(Transaction& transaction, const Keys& keys, const std::vector<Batch>& batches) {
  const Position committed = batches.front().log_end - batches.front().log.size();
  const std::string position = std::to_string(batches.back().log_end);
  // Should this commit never count, a successor finishes the sagas that the log has, and writes over their journals.
  // Any other journal would stay behind for ever, on no shelf.
  Journals in_the_log, others;
  std::vector<std::string_view> reopened;
  std::map<scheduler::Shelf, std::string> entries;
  for (const Batch& batch : batches) {
    for (const auto& [shelf, sagas] : batch.archived) {
      std::string& entry = entries[shelf];
      if (entry.empty()) ShelfEntry::begin(entry, batches.back().time);
      for (const Archived& saga : sagas) {
        ShelfEntry::add(entry, saga.serial, saga.id);
        const bool is_bulky = (saga.logged_at.value_or(committed) < committed ? in_the_log : others).add(saga);
        if (saga.again) reopened.insert(reopened.end(), {saga.id, position});
        if (saga.again && !is_bulky) transaction.call("HDEL", keys.bulky, saga.id);
      }
    }
  }
  transaction.set_ahead(keys.bulky, in_the_log.bulky);
  transaction.set_ahead(keys.archive, in_the_log.archive);
  transaction.call_with_all("HSET", keys.bulky, others.bulky);
  transaction.call_with_all("HSET", keys.archive, others.archive);
  transaction.call_with_all("HSET", keys.reopened, reopened);
  for (const auto& [shelf, entry] : entries) transaction.call("XADD", keys.shelf(shelf), position, "e", entry);
}

void add_lock_places(Transaction& transaction, const Keys& keys, const std::vector<Batch>& batches) {
  std::map<std::string, std::string_view> latest;
  for (const Batch& batch : batches) {
    for (const auto& [serial, place] : batch.lock_places) latest[std::to_string(serial)] = place;
  }
  std::vector<std::string_view> taken, left;
  for (const auto& [serial, place] : latest) {
    place.empty() ? left.push_back(serial) : void(taken.insert(taken.end(), {serial, place}));
  }
  transaction.call_with_all("HSET", keys.locks, taken);
  transaction.call_with_all("HDEL", keys.locks, left);
}

}  // namespace

bool Transaction::uses(const std::string& key) const { return std::ranges::contains(keys_, key); }

void Transaction::add(const std::string& key, redis::Command command) {
  calls_.push_back({std::move(command)});
  if (!uses(key)) keys_.push_back(key);
}

std::size_t Transaction::bytes() const {
  std::size_t bytes = 0;
  for (const Call& call : calls_) bytes += sizeof call + call.command.bytes() + (call.echo ? call.echo->bytes() : 0);
  return bytes;
}

void Transaction::call_with_all(std::string_view name, const std::string& key,
                                std::span<const std::string_view> words) {
  constexpr std::size_t most = 4000;  // Even, for pairs. Lua's unpack() fails at 8000.
  while (!words.empty()) {
    const std::size_t count = std::min(words.size(), most);
    redis::Command command{name, key};
    for (const std::string_view word : words.first(count)) command.add(word);
    add(key, std::move(command));
    words = words.subspan(count);
  }
}

void Transaction::set_ahead(const std::string& key, std::span<const std::string_view> pairs) {
  const bool first_on_its_key = !uses(key);
  const std::size_t before = calls_.size();
  call_with_all("HSET", key, pairs);
  if (!first_on_its_key) return;
  for (auto& [command, echo] : std::span{calls_}.subspan(before))
    echo.emplace("HSET", key, command.from_end(1), command.from_end(0));
}

void add_batches(Transaction& transaction, const Keys& keys, const std::vector<Batch>& batches) {
  const Batch& last = batches.back();
  // Redis does not undo a script that fails halfway. In this order, such a script loses no saga.
  transaction.call("HSET", keys.meta, "log_end", last.log_end, "next_serial", last.next_serial);
  std::string log;
  for (const Batch& batch : batches) {
    for (const scheduler::StoredDefinition& definition : batch.definitions) {
      transaction.call("HSET", keys.definitions, definition_field(definition), definition.source);
    }
    log += batch.log;
  }
  add_lock_places(transaction, keys, batches);
  add_archived(transaction, keys, batches);
  if (!log.empty()) transaction.call("XADD", keys.log, "MINID", last.log_needed_from + 1, last.log_end, "e", log);
}

}  // namespace skald::store
