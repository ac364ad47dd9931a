#include "events/keeper.hpp"

#include "common/limits.hpp"
#include "common/log.hpp"
#include "common/random.hpp"
#include "events/flows.hpp"
#include "events/inbox.hpp"
#include "events/index.hpp"
#include "events/tail.hpp"
#include "events/trimming.hpp"

namespace skald::events {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr Duration keeper_lease = 2s;
constexpr Duration renewal_period = 500ms;
// Long enough for most flows to begin and end within one.
constexpr Duration round_period = 250ms;
constexpr Duration trim_period = 1s;
constexpr std::size_t round_bytes = 32 * limits::mib;

std::string kept_field(std::size_t partition) { return fmt::format("kept:{}", partition); }

// What has been added to the logs since the last round.
struct News {
  std::vector<Cursor> cursors;
  std::vector<Page> pages;
  Time complete_to;  // Nothing older is unread.
  bool more = true;
};

class Rounds {
 public:
  explicit Rounds(Duration retention) : retention_{retention} {}

  // Returns whether this keeper is the one that works.
  bool take_turn(const Session& session) {
    if (!hold_lease(session)) return false;
    const Time before = session.now();
    const bool admitted = admit(session);
    if (Steady::now() >= next_round_) {
      // A final event may be waiting in the inbox, and then its flow is not stalled.
      const bool more = go_round(session, admitted ? before : oldest_in_inbox(session, before));
      next_round_ = Steady::now() + (more ? 0ms : round_period);
    }
    if (Steady::now() >= next_trim_) {
      trim(session, retention_);
      next_trim_ = Steady::now() + trim_period;
    }
    const auto idle = std::chrono::ceil<Duration>(std::min(next_round_, next_trim_) - Steady::now());
    if (admitted && idle > 0ms)
      session.ask("XREAD", "COUNT", 1, "BLOCK", idle.count(), "STREAMS", session.keys.inbox, 0);
    return true;
  }

 private:
  bool hold_lease(const Session& session) {
    if (Steady::now() < next_renewal_) return true;
    const redis::Reply holder = session.ask("GET", session.keys.keeper);
    if (!holder.is_nil() && holder.text() != token_) return false;
    Transaction renewal{session.keys};
    renewal.expect(holder.text(), "GET", session.keys.keeper);
    renewal.call("SET", session.keys.keeper, token_, "PX", keeper_lease.count());
    if (!renewal.commit(session)) return false;
    next_renewal_ = Steady::now() + renewal_period;
    return true;
  }

  static Time oldest_in_inbox(const Session& session, Time otherwise) {
    const redis::Reply oldest = session.ask("XRANGE", session.keys.inbox, "-", "+", "COUNT", 1);
    return oldest.size() == 0 ? Time{} : std::min(otherwise, EntryId::parse(oldest[0][0].text()).time());
  }

  // Returns whether there is more to do at once.
  bool go_round(const Session& session, Time admitted_to) {
    redis::Command where{"HMGET", session.keys.meta, "round"};
    for (std::size_t partition = 0; partition < partitions; ++partition) where.add(kept_field(partition));
    const redis::Reply state = session.redis.ask(where);
    std::string round{state[0].text()};
    // Stores the round unless another keeper has, and says whether it stored anything.
    const auto store = [&](Transaction& transaction) {
      if (transaction.empty()) return false;
      transaction.expect(round, "HGET", session.keys.meta, "round");
      round = random_id();
      transaction.call("HSET", session.keys.meta, "round", round);
      return transaction.commit(session);
    };

    News news{.complete_to = admitted_to};
    for (std::size_t partition = 0; partition < partitions; ++partition) {
      news.cursors.push_back({partition, EntryId::parse(state[1 + partition].text())});
    }
    gather(session, news);
    Transaction progress = digest_of(session, news);
    store(progress);
    Transaction timeouts{session.keys};
    stall(session, news.complete_to, timeouts);
    return store(timeouts) || news.more;
  }

  static void gather(const Session& session, News& news) {
    Appetite appetite;
    for (std::size_t bytes = 0; news.more && bytes < round_bytes;) {
      const Page& page = news.pages.emplace_back(read_logs(session, news.cursors, appetite, 0ms));
      bytes += page.bytes + 1;
      news.more = std::ranges::any_of(page.parts, &Page::Part::full);
      for (const Page::Part& part : page.parts) news.cursors[part.from.partition].after = part.entries.back().id;
    }
    // By where each part began: the partitions that a page leaves out are read at least that far.
    for (const Page::Part& part : news.pages.back().parts) {
      if (part.full) news.complete_to = std::min(news.complete_to, part.from.after.time());
    }
  }

  static Transaction digest_of(const Session& session, const News& news) {
    Transaction progress{session.keys};
    if (news.pages.front().parts.empty()) return progress;
    const Registry registry = Registry::read(session);  // After the events, so that it has all that came before them.
    Watcher watcher{registry};
    std::map<std::size_t, Indexer> indexers;
    for (const Page& page : news.pages) {
      for (const Page::Part& part : page.parts) {
        for (const LogEntry& entry : part.entries) digest_entry(entry, indexers[part.from.partition], watcher);
      }
    }
    watcher.write(session, progress);
    for (auto& [partition, indexer] : indexers) {
      indexer.write(session, partition, progress);
      progress.call("HSET", session.keys.meta, kept_field(partition), news.cursors[partition].after.text());
    }
    return progress;
  }

  static void digest_entry(const LogEntry& entry, Indexer& indexer, Watcher& watcher) {
    for (std::string_view rest = entry.records; !rest.empty();) {
      const std::string_view bytes = Record::skip(rest);
      const Record record = Record::read(bytes);
      indexer.add_flow(hash_of(record.event.flow));
      if (record.kind == Record::Kind::event) watcher.see(record.event, bytes, entry.id.time());
    }
    indexer.end_entry(entry.id, entry.records.size());
  }

  Duration retention_;
  std::string token_ = random_id();
  Steady::time_point next_renewal_;
  Steady::time_point next_round_;
  Steady::time_point next_trim_;
};

void keep(const std::stop_token& stop, const Bus& bus) try {
  const Keys keys{bus.name_space};
  redis::Link link = link_to(bus, stop, false);
  link.proven();
  for (Rounds rounds{bus.retention}; !stop.stop_requested();) {
    try {
      const auto turn = [&](redis::Connection& redis) { return rounds.take_turn({redis, keys, bus.durability}); };
      if (!link.persist(turn)) link.pause(round_period);
    } catch (const std::runtime_error& damage) {
      log::error("cannot look after the events: {}", damage.what());
      link.pause(10s);
    }
  }
} catch (const redis::Stopped&) {
  return;
}

}  // namespace

Keeper::Keeper(const Bus& bus) : thread_{keep, bus} {}

EntryId kept_up_to(const Session& session, std::size_t partition) {
  return EntryId::parse(session.ask("HGET", session.keys.meta, kept_field(partition)).text());
}

}  // namespace skald::events
