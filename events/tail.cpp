#include "events/tail.hpp"

#include <algorithm>

#include "common/limits.hpp"

namespace skald::events {
namespace {

constexpr std::size_t usual_page_bytes = 1 * limits::mib;
// Only large events make a page so large, and a script reads no further stream once it is.
constexpr std::size_t large_page_bytes = 2 * limits::mib;

// Of each stream, while there is a backlog: so a reply has 32 entries at most. A reader that keeps up gets only what
// has just been written, and may ask for twice as many.
std::size_t most_entries(std::size_t streams) { return std::min<std::size_t>(32 / streams, 8); }

struct Range {
  std::string stream;
  EntryId first;
};

// It answers as XREAD does, and adds to each stream whether there may be more. Those that lag most come first, so that
// none is always left out.
redis::Command scripted_read(std::vector<Range> ranges, std::string_view last) {
  static constexpr std::string_view script =
      "#!lua flags=no-writes\n"
#include "range.lua.inc"
      R"(
local parts, room = {}, ARGV[4] + 0
for at, stream in ipairs(KEYS) do
  local entries, more, bytes = range(stream, ARGV[4 + at], ARGV[1], ARGV[2], ARGV[3] + 0)
  room = room - bytes
  if #entries > 0 then table.insert(parts, {stream, entries, more or room <= 0}) end
  if room <= 0 then break end
end
return parts
)";
  std::ranges::sort(ranges, {}, &Range::first);
  redis::Command command{"EVAL", script, ranges.size()};
  for (const Range& range : ranges) command.add(range.stream);
  command.add(last, most_entries(ranges.size()) / 2, usual_page_bytes / ranges.size(), large_page_bytes);
  for (const Range& range : ranges) command.add(range.first.text());
  return command;
}

}  // namespace

std::size_t Appetite::entries(std::size_t streams) const {
  return std::min(entries_, most_entries(streams) * (keeps_up_ ? 2 : 1));
}

void Appetite::ate(std::size_t entries, std::size_t bytes, std::size_t streams, bool more) {
  constexpr std::size_t worth_a_trip = 64 * limits::kib;
  const std::size_t most = most_entries(streams);
  keeps_up_ = !more;
  among_large_ = more && streams > 1 && (among_large_ || bytes >= large_page_bytes);
  by_script_ = among_large_ || (more && entries >= most && bytes * most / entries < worth_a_trip);
  if (entries > 0) entries_ = std::max<std::size_t>(entries * usual_page_bytes / (bytes + 1), 1);
}

Page read_logs(const Session& session, std::span<const Cursor> cursors, Appetite& appetite, Duration patience) {
  while (true) {
    const bool waits = !appetite.by_script();
    request_logs(session, cursors, appetite, patience);
    Page page = receive_logs(session, cursors, appetite);
    if (waits || !page.parts.empty()) return page;
  }
}

void request_logs(const Session& session, std::span<const Cursor> cursors, const Appetite& appetite,
                  Duration patience) {
  std::vector<Range> ranges;
  for (const Cursor& cursor : cursors) ranges.push_back({session.keys.log(cursor.partition), cursor.after.next()});
  if (appetite.by_script()) return session.redis.queue(scripted_read(std::move(ranges), "+"));
  redis::Command command{"XREAD", "COUNT", appetite.entries(cursors.size())};
  if (patience > Duration{}) command.add("BLOCK", patience.count());
  command.add("STREAMS");
  for (const Range& range : ranges) command.add(range.stream);
  for (const Cursor& cursor : cursors) command.add(cursor.after.text());
  session.redis.queue(command);
}

Page receive_logs(const Session& session, std::span<const Cursor> cursors, Appetite& appetite) {
  Page page{std::make_shared<redis::Reply>(session.redis.receive())};
  std::size_t most = 0;
  for (std::size_t index = 0; index < page.reply->size(); ++index) {
    const std::string_view key = (*page.reply)[index][0].text();
    const redis::Element entries = (*page.reply)[index][1];
    const std::size_t partition = redis::number_in(key.substr(key.rfind(':') + 1));
    const Cursor from = *std::ranges::find(cursors, partition, &Cursor::partition);
    const bool full =
        appetite.by_script() ? !(*page.reply)[index][2].is_nil() : entries.size() >= appetite.entries(cursors.size());
    Page::Part& part = page.parts.emplace_back(Page::Part{from, {}, full});
    for (std::size_t place = 0; place < entries.size(); ++place) {
      part.entries.push_back({EntryId::parse(entries[place][0].text()), entries[place][1][1].text()});
      page.bytes += part.entries.back().records.size();
    }
    most = std::max(most, entries.size());
  }
  appetite.ate(most, bytes_in(*page.reply), cursors.size(), std::ranges::any_of(page.parts, &Page::Part::full));
  return page;
}

void scan(const Session& session, const std::string& stream, EntryId first, std::optional<EntryId> last,
          const std::function<bool(EntryId, redis::Element)>& visit) {
  const std::string end = last ? last->text() : "+";
  for (Appetite appetite{1};;) {
    const bool scripted = appetite.by_script();
    const Range range{stream, first};
    const redis::Reply reply = scripted
                                   ? session.redis.ask(scripted_read(std::vector(1, range), end))
                                   : session.ask("XRANGE", stream, first.text(), end, "COUNT", appetite.entries(1));
    if (reply.size() == 0) return;
    const redis::Element entries = scripted ? reply[0][1] : redis::Element{reply};
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const EntryId id = EntryId::parse(entries[index][0].text());
      if (!visit(id, entries[index][1])) return;
      first = id.next();
    }
    if (scripted ? reply[0][2].is_nil() : entries.size() < appetite.entries(1)) return;
    appetite.ate(entries.size(), bytes_in(entries), 1, true);
  }
}

std::size_t bytes_in(redis::Element reply) {
  std::size_t bytes = reply.text().size();
  for (std::size_t index = 0; index < reply.size(); ++index) bytes += bytes_in(reply[index]);
  return bytes;
}

std::optional<redis::Element> field_in(redis::Element fields, std::string_view name) {
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2) {
    if (fields[index].text() == name) return fields[index + 1];
  }
  return std::nullopt;
}

}  // namespace skald::events
