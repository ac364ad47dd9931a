// One worker's part in one subscriber. It never blocks: Redis is left to two threads of its own.
//
//   for (wakeup.clear(); ...; wait for the wakeup or next_due(), then wakeup.clear()) {
//     consumer.receive(now);
//     while (const Delivery* delivery = consumer.next(0, now)) consumer.finish(*delivery, handle(*delivery), now);
//     consumer.flush(now);
//   }
//
// A program with consumers also runs a Keeper.
#pragma once

#include "events/courier.hpp"
#include "events/holding.hpp"

namespace skald::events {

class Consumer {
 public:
  // Rings `wakeup` whenever receive() has something to do.
  Consumer(const Bus& bus, Declaration declaration, const Wakeup& wakeup);

  [[nodiscard]] const Declaration& declaration() const { return declaration_; }
  // Whether it has been registered, so that no event published from now on is missed.
  [[nodiscard]] bool registered() const { return registered_; }

  // Throws std::runtime_error if the declaration is refused, as for a cycle, or if Redis is not durable enough.
  void receive(Instant now);
  // An event for the subscription with this index, or null. No other of its flow is given until it has come back
  // through finish() or put_back(), which may be at any later time and in any order. It is valid until then.
  const Delivery* next(std::size_t subscription, Instant now);
  // A delivery that has been kept waiting must begin by then, or be put back: its flow may pass to another worker.
  [[nodiscard]] Instant begin_by(const Delivery& delivery) const;
  void finish(const Delivery& delivery, const Verdict& verdict, Instant now) {
    holding_.finish(delivery, verdict, now);
  }
  // For one that was not begun. It spends no attempt.
  void put_back(const Delivery& delivery) { holding_.put_back(delivery); }
  // Sends what is due to Redis.
  void flush(Instant now);
  [[nodiscard]] Instant next_due() const;

  // Gives no more events, commits the verdicts of those that are out, and hands its partitions to the other workers.
  void leave();
  [[nodiscard]] bool left() const { return left_ || (leaving_ && !registered_); }

 private:
  struct Reading {
    std::vector<Page> pages;
    VersionNames versions;  // As they were after the pages had been read.
  };

  [[nodiscard]] Instant next_read() const;
  void read(Instant now);
  Reading fetch(const Session& session, std::vector<Cursor> cursors);
  void take_in(const Reading& reading);
  // It also reads the waiting events that are wanted. Returns whether there was anything to do.
  bool commit(Instant now, bool thorough);
  void take_in(std::span<const Waiting> inherited, std::span<const Waiting> unparked);
  void attend(Instant now);
  void attended(const Attendance& attendance, Instant sent);
  void start_over();
  // `work`, unless the membership that sent the errand is over by then.
  Courier::Sequel during(const Membership& membership, std::function<void()> work);

  Declaration declaration_;
  Keys keys_;
  Membership membership_;
  Holding holding_;
  bool registered_ = false;
  bool joined_ = false;
  bool leaving_ = false;
  bool left_ = false;
  bool outranked_ = false;
  VersionNames versions_;  // As of the last attendance; none if they have changed since.
  std::size_t share_ = 0;
  Instant lease_end_;
  Instant next_attendance_;
  bool cursors_saved_ = false;  // Since the last attendance.
  Instant last_read_;
  // The reader's thread has these to itself.
  Appetite appetite_;
  std::size_t partitions_read_ = 0;
  std::string verified_;
  Courier reader_;
  Courier writer_;
};

// All of the above for handlers that return quickly, on the calling thread and with a Keeper, until `stop`.
// `registered` is called once. Throws as receive() does.
void consume(
    const Bus& bus, Declaration declaration, const std::function<Outcome(const Delivery&)>& handle,
    const std::stop_token& stop, const std::function<void()>& registered = [] {});

}  // namespace skald::events
