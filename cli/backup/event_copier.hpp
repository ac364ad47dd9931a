// Copies a namespace's events while workers go on handling them.
//
// No one command could read them all. But an event only moves one way: from the inbox to a log, past a cursor to the
// waiting events, on to the dead letters, and by a replay or by what its handler emits into a log again. Reading in
// that order may find an event twice, but never misses one.
#pragma once

#include <map>

#include "cli/backup/source.hpp"
#include "events/bus.hpp"

namespace skald::backup {

class EventCopier {
 public:
  EventCopier(const Location& location, FileWriter& file)
      : keys_{location.name_space}, source_{location, event_part, file} {}

  // Copies what the logs have gained. False if some of that was trimmed before it could be read.
  bool follow_logs();
  // The gateway's. Each rules out a start, signal or event, so whatever may hold that is to be copied afterwards.
  void copy_receipts();
  // Copies all else but the logs, in place of any earlier copy. It is good once follow_logs() has then returned true.
  void copy_progress();
  void finish();

 private:
  struct Log {
    events::EntryId read_to;
    std::uint64_t entries_passed = 0;  // Of all that were ever added.
    events::EntryId indexed_to;
    std::map<std::string, events::EntryId> cursors;  // By subscriber.
  };

  bool follow_log(std::size_t partition);
  bool try_to_copy_registry();
  // Notes that the key belongs to copy_progress().
  const std::string& afresh(std::string key) { return *progress_keys_.insert(std::move(key)).first; }

  events::Keys keys_;
  Source source_;
  std::array<Log, events::partitions> logs_;
  std::set<std::string> progress_keys_;
};

}  // namespace skald::backup
