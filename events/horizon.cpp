#include "events/horizon.hpp"

#include "common/limits.hpp"
#include "common/text.hpp"
#include "events/dead_letters.hpp"
#include "events/registry.hpp"
#include "events/tail.hpp"
#include "events/waiting.hpp"

namespace skald::events {
namespace {

Time first_in(const Session& session, const std::string& stream) {
  const redis::Reply first = session.ask("XRANGE", stream, "-", "+", "COUNT", 1);
  return first.size() == 0 ? Time::max() : EntryId::parse(first[0][0].text()).time();
}

Time oldest_replay_after(const Session& session, std::size_t partition, EntryId cursor) {
  Time oldest = Time::max();
  scan(session, session.keys.log(partition), cursor.next(), {}, [&](EntryId /*id*/, redis::Element fields) {
    for (std::string_view rest = fields[1].text(); !rest.empty();) {
      const Record record = Record::take(rest);
      if (record.kind == Record::Kind::replay) oldest = std::min(oldest, record.published);
    }
    return true;
  });
  return oldest;
}

Time oldest_waiting(const Session& session, std::string_view subscriber, std::size_t partition) {
  std::vector<Waiting::Place> places;
  for (std::string& position : waiting_positions(session, subscriber, partition)) {
    places.push_back({partition, std::move(position)});
  }
  Time oldest = Time::max();
  for (std::span rest{places}; !rest.empty();) {
    const auto found = read_waiting(session, subscriber, rest.first(std::min(rest.size(), Waiting::at_once)));
    for (const Waiting& waiting : found) {
      if (!waiting.record.empty()) oldest = std::min(oldest, waiting.published());
    }
    rest = rest.subspan(found.size());
  }
  return oldest;
}

// The whole log counts, since a subscriber that is retired and comes back may begin with the oldest.
Time oldest_in_partition(const Session& session, std::size_t partition) {
  const auto cursors = cursors_in(session, partition);
  Time oldest = first_in(session, session.keys.log(partition));
  if (cursors.empty()) return oldest;
  const auto hindmost = std::ranges::min_element(cursors, {}, [](const auto& cursor) { return cursor.second; });
  oldest = std::min(oldest, oldest_replay_after(session, partition, hindmost->second));
  for (const auto& [subscriber, cursor] : cursors) {
    oldest = std::min(oldest, oldest_waiting(session, subscriber, partition));
  }
  return oldest;
}

Time oldest_dead_letter(const Session& session) {
  Time oldest = Time::max();
  DeadLetters page;
  do {
    page = dead_letters(session, limits::page_events, page.cursor);
    for (const DeadLetter& letter : page.letters) {
      if (letter.event) oldest = std::min(oldest, letter.published);
    }
  } while (!page.cursor.empty());
  return oldest;
}

}  // namespace

// It looks in the order in which events move, and goes round twice to find one that is replayed behind its back.
Result<Time> horizon(const Session& session) {
  if (session.ask("EXISTS", session.keys.declarations).number() == 0) {
    return refuse(Code::not_found, "the namespace {} has no subscriber in this Redis", quote(session.keys.name_space));
  }
  Time oldest = std::min(session.now(), first_in(session, session.keys.inbox));
  for (int round = 0; round < 2; ++round) {
    for (std::size_t partition = 0; partition < partitions; ++partition) {
      oldest = std::min(oldest, oldest_in_partition(session, partition));
    }
    oldest = std::min(oldest, oldest_dead_letter(session));
  }
  return oldest;
}

}  // namespace skald::events
