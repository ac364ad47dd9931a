// Events, from their arrival to their verdict. The other holding_*.cpp have partitions and commits, and parking.
#include "events/holding.hpp"

#include "common/limits.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "events/dead_letters.hpp"

namespace skald::events {

Holding::Holding(const Declaration& declaration, const Keys& keys)
    : declaration_{declaration}, keys_{keys}, ready_(declaration.subscriptions.size()) {
  for (std::size_t index = 0; index < ready_.size(); ++index) {
    subscription_by_type_.emplace(declaration.subscriptions[index].type, index);
  }
}

void Holding::read(const Page::Part& part, Instant now) {
  Partition& partition = partitions_.at(part.from.partition);
  if (!partition.readable() || partition.read != part.from.after) return;
  for (const LogEntry& entry : part.entries) {
    Open* open = nullptr;
    std::string_view rest = entry.records;
    for (std::uint32_t index = 0; !rest.empty(); ++index) {
      const std::string_view record = Record::skip(rest);
      const auto subscription = subscription_by_type_.find(Record::type_for(declaration_.subscriber, record));
      if (subscription == subscription_by_type_.end()) continue;
      if (open == nullptr) open = &partition.entries.emplace_back(Open{entry.id, partition.read, now});
      Held& held = hold(record, subscription->second, entry.id.time());
      held.entry = open;
      held.index = index;
      held.place = open->events.size();
      open->events.push_back(&held);
      ++open->unfinished;
      if (join_flow(held)) make_ready(held);
    }
    partition.read = entry.id;
  }
}

// Objects are used again, with their buffers, so this seldom allocates.
Holding::Held& Holding::hold(std::string_view record, std::size_t subscription, Time entered) {
  if (spare_.empty()) spare_.push_back(&pool_.emplace_back());
  Held& held = *spare_.back();
  spare_.pop_back();
  held.record = record;
  const Record read = Record::read(held.record);
  held.event = read.event;
  held.published = read.kind == Record::Kind::replay ? read.published : entered;
  write_delivery_key(held.key, declaration_.subscriber, held.event, first_name_);
  held.attempt = 1;
  held.flow_hash = hash_of(held.event.flow);
  held.subscription = subscription;
  held.behind = nullptr;
  held.entry = nullptr;
  held.due = {};
  held.resting = held.unparked = held.running = held.forgotten = false;
  bytes_ += record.size();
  return held;
}

void Holding::recycle(Held& held) {
  drop_record(held);
  spare_.push_back(&held);
}

bool Holding::join_flow(Held& held) {
  Flows& flows = partition_holding(held).flows;
  if (const auto flow = flows.find(held.flow_hash); flow != flows.end()) {
    std::exchange(flow->second.last, &held)->behind = &held;
    return false;
  }
  if (spare_flows_.empty()) return flows.emplace(held.flow_hash, Flow{&held, &held}).second;
  Flows::node_type flow = std::move(spare_flows_.back());
  spare_flows_.pop_back();
  flow.key() = held.flow_hash;
  flow.mapped() = {&held, &held};
  return flows.insert(std::move(flow)).inserted;
}

void Holding::make_ready(Held& held) {
  held.resting = held.record.empty();
  (held.resting ? due_ : ready_[held.subscription]).push_back(&held);
}

void Holding::back_off(Held& held, Instant until) {
  held.resting = true;
  backoffs_.emplace(until, &held);
  for (Held* waiting = &held; waiting != nullptr; waiting = waiting->behind) park(*waiting);
}

std::size_t Holding::runnable() const {
  std::size_t count = 0;
  for (const auto& queue : ready_) count += queue.size();
  return count;
}

bool Holding::can_read() const {
  return pool_.size() - spare_.size() < limits::held_events && bytes_ < limits::held_event_bytes &&
         std::ranges::any_of(partitions_, &Partition::readable);
}

void Holding::end_backoffs(Instant now) {
  for (; next_backoff() <= now; backoffs_.erase(backoffs_.begin())) make_ready(*backoffs_.begin()->second);
}

const Delivery* Holding::next(std::size_t subscription) {
  if (unsent_bytes_ >= limits::unsent_event_bytes) return nullptr;
  for (std::deque<Held*>& queue = ready_[subscription]; !queue.empty();) {
    Held& held = *queue.front();
    queue.pop_front();
    Partition& partition = partition_holding(held);
    if (partition.paused_until) {
      partition.set_aside.push_back(&held);
    } else if (held.event.hops > limits::hops) {
      bury(held, 0, fmt::format("the event is over the limit of {} hops, so its flow may be a cycle", limits::hops));
    } else {
      held.running = true;
      ++partition.running;
      return &held;
    }
  }
  return nullptr;
}

bool Holding::wanted(const Delivery& delivery) const {
  const auto& held = static_cast<const Held&>(delivery);
  return !held.forgotten && !partitions_[partition_of(held.flow_hash)].paused_until;
}

Holding::Held* Holding::take_back(const Delivery& delivery) {
  auto& held = const_cast<Held&>(static_cast<const Held&>(delivery));
  held.running = false;
  --partition_holding(held).running;
  if (!held.forgotten) return &held;
  leave_flow(held);
  return nullptr;
}

void Holding::put_back(const Delivery& delivery) {
  if (Held* held = take_back(delivery)) ready_[held->subscription].push_front(held);
}

void Holding::finish(const Delivery& delivery, const Verdict& verdict, Instant now) {
  Held* held = take_back(delivery);
  if (held == nullptr) return;
  switch (verdict.status) {
    case Status::ok: break;
    case Status::failed: return bury(*held, held->attempt, verdict.message);
    case Status::pending: return bury(*held, held->attempt, "a subscriber cannot answer 'pending'");
    default: return retry(*held, verdict.message, now);
  }
  const Subscription& subscription = declaration_.subscriptions[held->subscription];
  std::string& records = records_of(*held);
  const std::size_t before = records.size();
  const auto emitted = emit(declaration_.subscriber, subscription, *held, verdict.output, records);
  unsent_bytes_ += records.size() - before;
  emitted ? remove(*held) : retry(*held, emitted.error().message, now);
}

void Holding::retry(Held& held, std::string_view why, Instant now) {
  const Subscription& subscription = declaration_.subscriptions[held.subscription];
  if (subscription.attempts != 0 && held.attempt >= subscription.attempts) return bury(held, held.attempt, why);
  const std::string message = shortened(why, limits::message_bytes);
  Record::note(Record::Kind::error, held.event, declaration_.subscriber, message).append_to(records_of(held));

  const Duration wait = backoff(subscription, held.attempt);
  held.due = wall_clock() + wait;
  if (held.entry == nullptr) {
    partition_holding(held).changed[held.position] = Waiting::stored(held.attempt, held.due, held.record);
  }
  ++held.attempt;
  back_off(held, now + wait);
}

void Holding::bury(Held& held, std::uint32_t attempts, std::string_view why) {
  const std::string& subscriber = declaration_.subscriber;
  log::saga(log::Level::warning, held.event.flow, "{} did not handle {}, which is now a dead letter", subscriber,
            held.event.type);
  const std::string message = shortened(why, limits::message_bytes);
  Record::note(Record::Kind::dead, held.event, subscriber, message).append_to(records_of(held));
  auto& letters = held.entry != nullptr ? held.entry->letters : partition_holding(held).letters;
  letters.push_back(dead_letter(held.event, subscriber, attempts, message, held.published));
  remove(held);
}

std::string& Holding::records_of(Held& held) {
  return held.entry != nullptr ? held.entry->records : partition_holding(held).records;
}

void Holding::remove(Held& held) {
  if (held.entry != nullptr) {
    held.entry->events[held.place] = nullptr;
    --held.entry->unfinished;
  } else {
    partition_holding(held).changed[held.position].clear();
  }
  leave_flow(held);
}

void Holding::leave_flow(Held& held) {
  auto& flows = partition_holding(held).flows;
  if (held.behind == nullptr) {
    spare_flows_.push_back(flows.extract(held.flow_hash));
  } else {
    flows.at(held.flow_hash).first = held.behind;
    make_ready(*held.behind);
  }
  recycle(held);
}

}  // namespace skald::events
