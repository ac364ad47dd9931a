#include "events/trace.hpp"

#include "common/limits.hpp"
#include "common/text.hpp"
#include "events/index.hpp"
#include "events/keeper.hpp"
#include "events/tail.hpp"

namespace skald::events {
namespace {

class Tracer {
 public:
  Tracer(const Session& session, std::string_view flow) : session_{session}, flow_{flow} {}

  Trace run() && {
    const EntryId indexed = kept_up_to(session_, partition_);
    for (const Run& run : runs_with(session_, hash_of(flow_))) {
      if (run.last <= indexed) read(run.first, run.last);
    }
    read(indexed.next(), std::nullopt);
    judge_handlings();
    judge_flow();
    return std::move(trace_);
  }

 private:
  void read(EntryId first, std::optional<EntryId> last) {
    if (trace_.truncated) return;
    scan(session_, session_.keys.log(partition_), first, last, [this](EntryId id, redis::Element fields) {
      std::string_view rest = fields[1].text();
      for (std::uint32_t index = 0; !rest.empty() && !trace_.truncated; ++index) {
        if (const Record record = Record::take(rest); record.event.flow == flow_) add(record, {id, index});
      }
      return !trace_.truncated;
    });
  }

  void add(const Record& record, Position position) {
    bytes_ += record.event.data.bytes().size();
    trace_.truncated = ++records_ > limits::trace_records || bytes_ > limits::listing_bytes;
    if (trace_.truncated) return;
    const Time at = position.entry.time();
    // A note may outlive its event, and then stands in for it.
    const auto [known, fresh] = places_.try_emplace(delivery_key({}, record.event), trace_.events.size());
    if (fresh) trace_.events.push_back({Shown{record.event}, at});
    const std::size_t place = known->second;
    Traced& traced = trace_.events[place];
    if (record.kind == Record::Kind::event) {
      fresh ? expect_subscribers(place, position) : void(++traced.repeats);
      return;
    }
    handling_of(traced, record.subscriber).notes.push_back({at, record.kind, std::string{record.message}});
    if (record.kind == Record::Kind::replay) positions_[{place, std::string{record.subscriber}}] = position;
  }

  void expect_subscribers(std::size_t place, Position position) {
    Traced& traced = trace_.events[place];
    for (const Version& version : registry_.versions) {
      const auto since = version.since.find(std::string{traced.event->type});
      if (since == version.since.end() || Time{Duration{since->second}} > traced.at) continue;
      positions_[{place, handling_of(traced, version.declaration.subscriber).subscriber}] = position;
    }
  }

  static Handling& handling_of(Traced& traced, std::string_view subscriber) {
    const auto found = std::ranges::find(traced.handlings, subscriber, &Handling::subscriber);
    return found != traced.handlings.end() ? *found : traced.handlings.emplace_back(Handling{std::string{subscriber}});
  }

  void judge_handlings() {
    for (std::size_t place = 0; place < trace_.events.size(); ++place) {
      for (Handling& handling : trace_.events[place].handlings) handling.state = state_of(place, handling);
    }
  }

  [[nodiscard]] Handling::State state_of(std::size_t place, const Handling& handling) const {
    using enum Handling::State;
    const Record::Kind last = handling.notes.empty() ? Record::Kind::event : handling.notes.back().kind;
    if (last == Record::Kind::dead) return dead;
    if (last == Record::Kind::discarded) return discarded;
    const auto position = positions_.find({place, handling.subscriber});
    const auto cursor = cursors_.find(handling.subscriber);
    const bool left_behind =
        position != positions_.end() && cursor != cursors_.end() && position->second.entry <= cursor->second &&
        session_.ask("HEXISTS", session_.keys.waiting(handling.subscriber, partition_), position->second.text())
                .number() == 0;
    return left_behind ? handled : last == Record::Kind::error ? retrying : waiting;
  }

  // The keeper may not have seen the latest events, so they count for more than what it has stored.
  void judge_flow() {
    using enum Trace::State;
    const Time now = session_.now();
    for (const auto& [first, watch] : registry_.watches()) {
      const std::optional<Watched> stored = find_watched(session_, first, flow_);
      if (stored && !places_.contains(delivery_key({}, *stored->first))) {
        trace_.events.insert(trace_.events.begin(), {stored->first, stored->began});
      }
      std::optional<Time> deadline;
      for (Traced& traced : trace_.events) {
        if (traced.event->type == first && !deadline) deadline = traced.at + Duration{watch->limit_ms};
        if (!std::ranges::contains(watch->final, traced.event->type)) continue;
        traced.final = true;
        deadline.reset();
        if (trace_.state == unwatched) trace_.state = ended;
      }
      if (deadline && stored) deadline = stored->deadline;
      if (deadline) trace_.deadline = std::min(*deadline, trace_.deadline.value_or(never));
    }
    if (trace_.deadline) trace_.state = *trace_.deadline < now ? stalled : open;
  }

  const Session& session_;
  std::string_view flow_;
  std::size_t partition_ = partition_of(hash_of(flow_));
  Registry registry_ = Registry::read(session_);
  // Read before the log, so that the log has all that led up to them.
  std::map<std::string, EntryId, std::less<>> cursors_ = cursors_in(session_, partition_);
  Trace trace_;
  std::map<std::string, std::size_t> places_;                          // In the trace, by the event's key.
  std::map<std::pair<std::size_t, std::string>, Position> positions_;  // By place and subscriber: its latest delivery.
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<Trace> trace(const Session& session, std::string_view flow) {
  Trace found = Tracer{session, flow}.run();
  if (found.events.empty()) return refuse(Code::not_found, "no event of the flow {} is kept", quote(flow));
  return found;
}

}  // namespace skald::events
