#include "cli/backup/event_copier.hpp"

#include <utility>

namespace skald::backup {

using events::EntryId;
using redis::Command;

bool EventCopier::follow_logs() {
  bool whole = true;
  for (std::size_t partition = 0; partition < events::partitions; ++partition) whole = follow_log(partition) && whole;
  return whole;
}

bool EventCopier::follow_log(std::size_t partition) {
  Log& log = logs_[partition];
  const std::string key = keys_.log(partition);
  bool whole = true;
  for (std::optional<std::uint64_t> goal; !goal || log.entries_passed < *goal;) {
    Calls calls;
    calls.add(key, Command{"XINFO", "STREAM", key});
    calls.add(key, Command{"XRANGE", key, log.read_to.next().text(), "+"});
    const redis::Reply reply = source_.read_together(calls);
    const redis::Element info = reply[0], entries = reply[1];
    const std::uint64_t added = number_at(info, "entries-added"), trimmed = added - number_at(info, "length");
    if (!goal) goal = added;
    if (trimmed > log.entries_passed) {
      whole = false;
      source_.put(Verb::forget, key);
      // Even on a machine whose clock is behind, new entries must come after the cursors.
      if (entries.size() == 0) source_.put(Verb::floor, key, {text_at(info, "last-generated-id")});
      log.entries_passed = trimmed;
    }
    if (entries.size() == 0) break;
    source_.put_entries(key, entries);
    log.read_to = EntryId::parse(last_id_in(entries));
    log.entries_passed += entries.size();
  }
  return whole;
}

// They are found by a walk through all of Redis's keys, which a namespace without the gateway is spared.
void EventCopier::copy_receipts() {
  if (source_.ask("EXISTS", keys_.sagas).number() > 0) source_.copy_texts(keys_.receipts, keys_.absent);
}

void EventCopier::copy_progress() {
  for (const std::string& key : std::exchange(progress_keys_, {})) source_.put(Verb::forget, key);
  source_.copy_stream(afresh(keys_.inbox));
  while (!try_to_copy_registry()) continue;
  for (std::size_t partition = 0; partition < events::partitions; ++partition) {
    for (const auto& [subscriber, cursor] : logs_[partition].cursors) {
      // One that has begun to wait since is beyond our cursor, and will be read from the log.
      const std::string unread = fmt::format("{:012x}{:016x}", cursor.next().milliseconds, cursor.next().sequence);
      source_.copy_hash(afresh(keys_.waiting(subscriber, partition)), Source::Values::large,
                        [&](std::string_view position) { return position < unread; });
    }
  }
  source_.copy_stream(afresh(keys_.dead));
  source_.copy_hash(afresh(keys_.watched), Source::Values::large);
  source_.copy_sorted_set(afresh(keys_.deadlines));
  source_.copy_sorted_set(afresh(keys_.stalled));
}

// All that is small, as of one moment. False if a subscriber came or went just then.
bool EventCopier::try_to_copy_registry() {
  const std::string revision{source_.ask("HGET", keys_.meta, "revision").text()};
  std::set<std::string> hashes{keys_.declarations, keys_.sagas};
  const redis::Reply declared = source_.ask("HKEYS", keys_.declarations);
  for (std::size_t index = 0; index < declared.size(); ++index) {
    hashes.insert(keys_.versions(redis::split(declared[index].text(), ' ').front()));
  }

  Calls calls;
  calls.add(keys_.meta, Command{"HGETALL", keys_.meta});
  for (const std::string& key : hashes) calls.add(key, Command{"HGETALL", key});
  for (std::size_t partition = 0; partition < events::partitions; ++partition) {
    calls.add(keys_.log(partition), Command{"XINFO", "GROUPS", keys_.log(partition)});
    calls.add(keys_.index_tail(partition), Command{"GET", keys_.index_tail(partition)});
  }
  const redis::Reply replies = source_.read_together(calls);
  std::size_t next = 0;
  const redis::Element meta = replies[next++];
  if (text_at(meta, "revision") != revision) return false;

  source_.put_pairs(Verb::fields, keys_.meta, meta, [](std::string_view name) {
    return name == "revision" || name == "first_name" || name.starts_with("kept:");
  });
  for (const std::string& key : hashes) source_.put_pairs(Verb::fields, afresh(key), replies[next++]);
  for (std::size_t partition = 0; partition < events::partitions; ++partition) {
    Log& log = logs_[partition];
    const redis::Element groups = replies[next++], tail = replies[next++];
    log.indexed_to = EntryId::parse(text_at(meta, fmt::format("kept:{}", partition)));
    log.cursors.clear();
    for (std::size_t index = 0; index < groups.size(); ++index) {
      log.cursors.emplace(text_at(groups[index], "name"), EntryId::parse(text_at(groups[index], "last-delivered-id")));
    }
    if (!tail.text().empty()) source_.put(Verb::text, afresh(keys_.index_tail(partition)), {tail.text()});
  }
  return true;
}

void EventCopier::finish() {
  for (std::size_t partition = 0; partition < events::partitions; ++partition) {
    const Log& log = logs_[partition];
    for (const auto& [subscriber, cursor] : log.cursors) {
      source_.put(Verb::group, keys_.log(partition), {subscriber, cursor.text()});
    }
    source_.copy_stream(keys_.index(partition), log.indexed_to.text());
  }
}

}  // namespace skald::backup
