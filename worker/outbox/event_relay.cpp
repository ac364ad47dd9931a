#include "worker/outbox/event_relay.hpp"

#include <charconv>
#include <deque>
#include <set>

#include "common/json.hpp"
#include "common/log.hpp"
#include "common/writer.hpp"
#include "events/publisher.hpp"

namespace skald::outbox {
namespace {

// A row as an event, with the bytes that the event refers to.
class Draft {
 public:
  // The id is the same at every sending, and no other row of this flow and type has it.
  explicit Draft(const Row& row) : row_{row}, id_{fmt::format("outbox-{}-{}", row.created_at, row.seq)} {}

  Result<events::Event> event() {
    auto data = msgpack_of(row_.payload, "payload");
    auto meta = msgpack_of(row_.meta, "meta");
    if (!data || !meta) return pass_on(data ? meta : data);
    data_ = *std::move(data);
    given_meta_ = *std::move(meta);
    events::Event event{row_.name, row_.id, id_, {}, 0, "outbox", Value::trusted(given_meta_), Value::trusted(data_)};
    return events::check(event).and_then([&] { return with_lineage(event); });
  }

 private:
  // The table has no columns for them, so they come as entries of `meta`.
  Result<events::Event> with_lineage(events::Event event) {
    if (event.meta.is_nil()) return event;
    MapWriter rest{meta_};
    for (const auto& [key, value] : event.meta.entries()) {
      const std::string_view text = *value.text();
      if (key.text() == events::cause_in_meta) {
        event.cause = text;
      } else if (key.text() != events::hops_in_meta) {
        rest.field(*key.text(), value);
      } else if (const auto read = std::from_chars(text.begin(), text.end(), event.hops);
                 read.ec != std::errc{} || read.ptr != text.end()) {
        return refuse(Code::bad_request, "meta's {} must be a count", events::hops_in_meta);
      }
    }
    event.meta = Value::trusted(meta_);
    return events::check(event).transform([&] { return event; });
  }

  const Row& row_;
  std::string id_, data_, given_meta_, meta_;
};

}  // namespace

Result<bool> EventRelay::turn() {
  const std::optional<Stamp> now = table_.poll();
  if (!now) return false;
  if (const auto reached = redis_.write([](const events::Session&) { return Result<>{}; }); !reached) {
    return pass_on(reached);
  }
  const auto [rows, oversize] = table_.lease(*now, lease_);
  tally_.parked += oversize;
  if (rows.empty()) return oversize > 0;

  std::deque<Draft> drafts;
  std::vector<events::Event> batch;
  std::vector<const Row*> sent;
  std::vector<Setback> setbacks;
  std::set<std::string_view> held_flows;
  for (const Row& row : rows) {
    if (row.format != known_format || held_flows.contains(row.id)) {
      held_flows.insert(row.id);
      const Error unknown{Code::bad_request, "this row, or an earlier one of its flow, is in a later format"};
      setbacks.push_back(set_back(row, unknown, *now + backoff(row.attempts).count()));
    } else if (const auto event = drafts.emplace_back(row).event()) {
      batch.push_back(*event);
      sent.push_back(&row);
    } else {
      setbacks.push_back(set_back(row, event.error(), std::nullopt));
    }
  }
  const auto published = redis_.write([&](const events::Session& session) { return events::publish(session, batch); });
  std::vector<std::int64_t> delivered;
  for (const Row* row : sent) {
    published ? delivered.push_back(row->seq) : setbacks.push_back(set_back(*row, published.error(), now));
  }
  table_.finish(delivered, setbacks);
  tally_.delivered += delivered.size();
  return published.transform([] { return true; });
}

Setback EventRelay::set_back(const Row& row, const Error& error, std::optional<Stamp> due_at) {
  Setback setback{&row, printable(fmt::format("{}: {}", name_of(error.code), error.message)), due_at, true};
  tally_.count(setback, error.code);
  return setback;
}

}  // namespace skald::outbox
