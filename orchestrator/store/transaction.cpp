#include "orchestrator/store/transaction.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace skald::store {
namespace {

using scheduler::Archived;
using scheduler::Batch;

void add_archived(Transaction& transaction, const Keys& keys, const std::vector<Batch>& batches) {
  const std::string position = std::to_string(batches.back().log_end);
  std::vector<std::string_view> journals, bulky, reopened;
  std::map<scheduler::Shelf, std::string> entries;
  for (const Batch& batch : batches) {
    for (const auto& [shelf, sagas] : batch.archived) {
      std::string& entry = entries[shelf];
      if (entry.empty()) ShelfEntry::begin(entry, batches.back().time);
      for (const Archived& saga : sagas) {
        ShelfEntry::add(entry, saga.serial, saga.id);
        const bool is_bulky = saga.journal.size() > bulky_bytes;
        journals.insert(journals.end(), {saga.id, is_bulky ? std::string_view{} : saga.journal});
        if (is_bulky) bulky.insert(bulky.end(), {saga.id, saga.journal});
        if (saga.again) reopened.insert(reopened.end(), {saga.id, position});
        if (saga.again && !is_bulky) transaction.call("HDEL", keys.bulky, saga.id);
      }
    }
  }
  transaction.call_with_all("HSET", keys.bulky, bulky);
  transaction.call_with_all("HSET", keys.archive, journals);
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

void Transaction::add(std::string_view name, const std::string& key, redis::Command command) {
  Call& call = calls_.emplace_back(Call{std::move(command)});
  if (std::ranges::find(keys_, key) != keys_.end()) return;
  keys_.push_back(key);
  if (name == "HSET") call.echo.emplace(name, key, call.command.from_end(1), call.command.from_end(0));
}

std::size_t Transaction::bytes() const {
  std::size_t bytes = 0;
  for (const Call& call : calls_) bytes += sizeof call + call.command.bytes() + (call.echo ? call.echo->bytes() : 0);
  return bytes;
}

void Transaction::call_with_all(std::string_view name, const std::string& key,
                                const std::vector<std::string_view>& words) {
  constexpr std::size_t most = 4000;  // Even, for pairs. Lua's unpack() fails at 8000.
  for (std::span rest{words}; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), most);
    redis::Command command{name, key};
    for (const std::string_view word : rest.first(count)) command.add(word);
    add(name, key, std::move(command));
    rest = rest.subspan(count);
  }
}

void add_batches(Transaction& transaction, const Keys& keys, const std::vector<Batch>& batches) {
  const Batch& last = batches.back();
  // Redis does not undo a script that fails halfway. In this order, what such a script leaves does no harm.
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
