#include "events/consumer.hpp"

#include "common/log.hpp"
#include "events/keeper.hpp"

namespace skald::events {
namespace {

using namespace std::chrono_literals;

constexpr Duration attendance_period = 500ms;
// While it waits for partitions that others are giving up.
constexpr Duration claim_period = 50ms;
// Clocks run at slightly different rates, and a handler takes a moment to begin.
constexpr Duration lease_margin = 500ms;
// A newly claimed partition waits this long at most to be read.
constexpr Duration read_patience = 100ms;
// With more ready than this, it reads only now and then: so a backlog of one type does not shut out the others.
constexpr std::size_t read_ahead = 1024;
constexpr Duration trickle_period = 50ms;

Instant steady_now() { return std::chrono::steady_clock::now(); }

}  // namespace

Consumer::Consumer(const Bus& bus, Declaration declaration, const Wakeup& wakeup)
    : declaration_{std::move(declaration)},
      keys_{bus.name_space},
      membership_{declaration_},
      holding_{declaration_, keys_},
      reader_{bus, wakeup, true},
      writer_{bus, wakeup, false} {}

void Consumer::receive(Instant now) {
  writer_.collect();
  reader_.collect();
  holding_.end_backoffs(now);
  if (joined_ && !leaving_) holding_.aim_for(share_, now);
}

const Delivery* Consumer::next(std::size_t subscription, Instant now) {
  return now < lease_end_ ? holding_.next(subscription) : nullptr;
}

Instant Consumer::begin_by(const Delivery& delivery) const {
  return holding_.wanted(delivery) ? lease_end_ : Instant{};
}

void Consumer::flush(Instant now) {
  if (left()) return;
  if (next_read() <= now) read(now);
  if (writer_.busy()) return;
  if (next_attendance_ <= now || (leaving_ && holding_.owned() == 0)) {
    if (std::exchange(cursors_saved_, true) || !commit(now, true)) attend(now);
  } else if (holding_.next_commit() <= now) {
    commit(now, false);
  }
}

Instant Consumer::next_due() const {
  if (left()) return Instant::max();
  const Instant write = writer_.busy() ? Instant::max() : std::min(next_attendance_, holding_.next_commit());
  return std::min({write, next_read(), holding_.next_backoff()});
}

void Consumer::leave() {
  leaving_ = true;
  holding_.give_up_all();
}

Instant Consumer::next_read() const {
  if (reader_.busy() || leaving_ || !holding_.can_read()) return Instant::max();
  if (outranked_ || versions_.empty()) return Instant::max();
  return holding_.runnable() < read_ahead ? Instant{} : last_read_ + trickle_period;
}

Courier::Sequel Consumer::during(const Membership& membership, std::function<void()> work) {
  return [this, token = membership.token(), work = std::move(work)] {
    if (membership_.token() == token) work();
  };
}

// XREADGROUP would cost a sync, and would let a frozen worker take entries from under its successor.
void Consumer::read(Instant now) {
  last_read_ = now;
  const auto errand = [this, membership = membership_, cursors = holding_.cursors()](const Session& session) {
    if (verified_ != membership.token()) {
      membership.verify(session);
      verified_ = membership.token();
      partitions_read_ = 0;
    }
    // What it has read so far says nothing of a partition that it has just taken.
    if (cursors.size() > std::exchange(partitions_read_, cursors.size())) appetite_ = Appetite{};
    return during(membership, [this, reading = fetch(session, cursors)] { take_in(reading); });
  };
  reader_.send(errand, during(membership_, [this] { start_over(); }));
}

// A read that had to wait is answered with one log alone. If a batch woke it, the rest is in the other logs, and
// fetching that now spares the subscriber a commit.
Consumer::Reading Consumer::fetch(const Session& session, std::vector<Cursor> cursors) {
  Reading reading;
  const auto read_page = [&](Duration patience) -> const Page& {
    request_logs(session, cursors, appetite_, patience);
    session.redis.queue(redis::Command{"HKEYS", session.keys.versions(declaration_.subscriber)});
    reading.pages.push_back(receive_logs(session, cursors, appetite_));
    reading.versions = version_names(session.redis.receive());
    return reading.pages.back();
  };
  const Page& first = read_page(read_patience);
  if (first.parts.size() != 1 || cursors.size() == 1) return reading;
  const Page::Part& part = first.parts.front();
  std::string_view records = part.entries.front().records;
  if (Record::skip(records).size() == first.bytes) return reading;
  std::erase_if(cursors, [&](const Cursor& cursor) { return cursor.partition == part.from.partition; });
  read_page({});
  return reading;
}

// What was published after a new version registered may be of a type that only the new one knows.
void Consumer::take_in(const Reading& reading) {
  if (reading.versions != versions_) {
    versions_.clear();
    next_attendance_ = {};
  } else if (!outranked_) {
    for (const Page& page : reading.pages) {
      for (const Page::Part& part : page.parts) holding_.read(part, steady_now());
    }
  }
}

bool Consumer::commit(Instant now, bool thorough) {
  Transaction transaction = membership_.fenced(keys_);
  holding_.prepare(transaction, now, thorough);
  auto heritage = holding_.to_inherit(), parked = holding_.to_unpark();
  if (transaction.empty() && heritage.empty() && parked.empty()) return false;
  auto errand = [this, membership = membership_, transaction = std::move(transaction), heritage = std::move(heritage),
                 parked = std::move(parked)](const Session& session) {
    if (!transaction.empty() && !transaction.commit(session)) {
      return during(membership, [this] { attended({.expelled = true}, {}); });
    }
    return during(membership, [this, inherited = read_waiting(session, declaration_.subscriber, heritage),
                               unparked = read_waiting(session, declaration_.subscriber, parked)] {
      take_in(inherited, unparked);
    });
  };
  writer_.send(std::move(errand), during(membership_, [this] { start_over(); }));
  return true;
}

void Consumer::take_in(std::span<const Waiting> inherited, std::span<const Waiting> unparked) {
  // Only a later owner of its partition can have finished one.
  const auto gone = [](const Waiting& waiting) { return waiting.record.empty(); };
  if (std::ranges::any_of(inherited, gone) || std::ranges::any_of(unparked, gone)) {
    return attended({.expelled = true}, {});
  }
  holding_.unpark(unparked);
  for (const Waiting& waiting : inherited) holding_.inherit(waiting, steady_now());
}

void Consumer::attend(Instant now) {
  using enum Membership::Step;
  const auto step = leaving_ && holding_.owned() == 0 ? leave : joined_ ? stay : join;
  cursors_saved_ = false;
  const auto errand = [this, step, now, membership = membership_](const Session& session) {
    return during(membership, [this, step, now, attendance = membership.attend(session, step)] {
      if (!attendance) throw std::runtime_error{attendance.error().message};
      left_ = step == leave;
      if (!left_) attended(*attendance, now);
    });
  };
  writer_.send(errand, during(membership_, [this] { start_over(); }));
}

void Consumer::attended(const Attendance& attendance, Instant sent) {
  if (attendance.expelled) {
    if (joined_) log::warning("this worker's lease for {} ran out; joining again", declaration_.subscriber);
    return start_over();
  }
  if (!std::exchange(outranked_, attendance.outranked) && outranked_) {
    log::warning("other workers of {} subscribe to types that this one does not, so it stands by",
                 declaration_.subscriber);
  }
  registered_ = joined_ = true;
  share_ = attendance.share;
  versions_ = attendance.versions;
  lease_end_ = sent + lease - lease_margin;
  if (attendance.first_name) holding_.set_first_name(*attendance.first_name);
  for (const Claim& claim : attendance.claims) holding_.adopt(claim);
  if (leaving_) holding_.give_up_all();
  next_attendance_ = steady_now() + (holding_.owned() < share_ ? claim_period : attendance_period);
}

void Consumer::start_over() {
  holding_.forget();
  membership_ = membership_.next();
  joined_ = false;
  lease_end_ = next_attendance_ = {};
}

void consume(const Bus& bus, Declaration declaration, const std::function<Outcome(const Delivery&)>& handle,
             const std::stop_token& stop, const std::function<void()>& registered) {
  constexpr Duration turn = 5ms;  // For handlers, before what they have done is committed.
  constexpr Duration farewell = 3s;
  const Wakeup wakeup;
  const std::stop_callback wake{stop, [&] { wakeup.ring(); }};
  Consumer consumer{bus, std::move(declaration), wakeup};
  std::optional<Keeper> keeper;
  for (Instant leave_by = Instant::max(); !consumer.left() && steady_now() < leave_by;) {
    wakeup.clear();
    consumer.receive(steady_now());
    if (consumer.registered() && !keeper) {
      keeper.emplace(bus);
      registered();
    }
    if (stop.stop_requested()) {
      consumer.leave();
      leave_by = std::min(leave_by, steady_now() + farewell);
    }
    bool handled = false;
    for (std::size_t index = 0; index < consumer.declaration().subscriptions.size(); ++index) {
      for (const Instant end = steady_now() + turn; steady_now() < end; handled = true) {
        const Delivery* delivery = consumer.next(index, steady_now());
        if (delivery == nullptr) break;
        const Outcome outcome = handle(*delivery);
        consumer.finish(*delivery, {outcome.status, outcome.output, outcome.message}, steady_now());
      }
    }
    consumer.flush(steady_now());
    const Instant due = std::min(consumer.next_due(), leave_by);
    if (handled || consumer.left() || due <= steady_now()) continue;
    wait_readable({wakeup.descriptor()}, std::chrono::ceil<Duration>(std::min(due, steady_now() + 1s) - steady_now()));
  }
}

}  // namespace skald::events
