// Reads streams in pages of about one size in bytes, whatever the size of their entries.
//
// Redis limits a reply by its entries, any of which may hold a full payload. So a command asks for few, and a backlog
// of small ones, or of large ones in many streams, is left to a script that counts bytes. That costs Redis more for
// each byte, and cannot wait.
#pragma once

#include <span>

#include "events/bus.hpp"

namespace skald::events {

// How to read next, judged by the last reply.
class Appetite {
 public:
  // Many streams may each begin with large entries, so the script looks first.
  explicit Appetite(std::size_t streams = partitions) : by_script_{streams > 1} {}

  // Of each of so many streams.
  [[nodiscard]] std::size_t entries(std::size_t streams) const;
  [[nodiscard]] bool by_script() const { return by_script_; }
  // The most entries that any stream gave, the bytes in all, how many streams were asked, and whether any has more.
  void ate(std::size_t entries, std::size_t bytes, std::size_t streams, bool more);

 private:
  std::size_t entries_ = 2;
  bool keeps_up_ = false;
  bool among_large_ = false;  // It has met some, and has not caught up since.
  bool by_script_;
};

struct LogEntry {
  EntryId id;
  std::string_view records;
};

struct Cursor {
  std::size_t partition;
  EntryId after;
};

// What some partitions hold beyond their cursors.
struct Page {
  struct Part {
    Cursor from;
    std::vector<LogEntry> entries;  // At least one.
    bool full;                      // There may be more, here or in a partition whose cursor is no older.
  };

  std::shared_ptr<redis::Reply> reply;  // Owns the bytes.
  std::vector<Part> parts;
  std::size_t bytes = 0;
};

// Waits up to `patience` for an entry, if there is none.
Page read_logs(const Session& session, std::span<const Cursor> cursors, Appetite& appetite, Duration patience);
// Its two halves, between which other commands can be queued. These may give an empty page without waiting.
void request_logs(const Session& session, std::span<const Cursor> cursors, const Appetite& appetite, Duration patience);
Page receive_logs(const Session& session, std::span<const Cursor> cursors, Appetite& appetite);

// Gives `visit` the entries from `first` to `last`, each as its id and its fields, while it returns true.
void scan(const Session& session, const std::string& stream, EntryId first, std::optional<EntryId> last,
          const std::function<bool(EntryId, redis::Element)>& visit);

// Of all the text in a reply.
std::size_t bytes_in(redis::Element reply);
// In a list of names and values.
std::optional<redis::Element> field_in(redis::Element fields, std::string_view name);

}  // namespace skald::events
