#include "worker/events/subscriber.hpp"

#include "common/log.hpp"

namespace skald::worker {
namespace {

// Far longer than a window is meant to last.
constexpr Duration event_patience{50};

}  // namespace

Subscriber::Subscriber(events::Bus bus, events::Declaration declaration, std::size_t threads, Backlog& backlog,
                       const Wakeup& wakeup)
    : bus_{std::move(bus)},
      declaration_{std::move(declaration)},
      backlog_{backlog},
      wakeup_{wakeup},
      consumer_{std::in_place, bus_, declaration_, wakeup} {
  for (const events::Subscription& subscription : declaration_.subscriptions) {
    queues_.push_back(&backlog.add_event_queue(declaration_.subscriber + " on " + subscription.type, threads, *this));
  }
}

bool Subscriber::holds_jobs() const {
  return std::ranges::any_of(queues_, [](const Queue* queue) { return queue->held > 0; });
}

void Subscriber::turn(bool serving, Crew& crew, Instant now) {
  if (serving && consumer_->left() && !holds_jobs()) consumer_.emplace(bus_, declaration_, wakeup_);
  consumer_->receive(now);
  if (consumer_->registered() && !std::exchange(registered_, true)) {
    log::info("subscribed as {}, through Redis at {}", declaration_.subscriber, bus_.address.shown());
  }
  if (!serving) consumer_->leave();
  if (now >= next_review_) review(now);
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    while (queues_[index]->held < queues_[index]->pace.window()) {
      const events::Delivery* delivery = consumer_->next(index, now);
      if (delivery == nullptr) break;
      crew.enqueue(job_for(*delivery, index, now));
    }
  }
  consumer_->flush(now);
}

Instant Subscriber::next_due() const {
  return std::min(consumer_->next_due(), holds_jobs() ? next_review_ : Instant::max());
}

Job& Subscriber::job_for(const events::Delivery& delivery, std::size_t subscription, Instant now) {
  Job& job = backlog_.add(*queues_[subscription]);
  job.delivery = &delivery;
  job.arrived = now;
  job.heading = {.deadline = Instant::max(),
                 .timeout = Duration{declaration_.subscriptions[subscription].timeout_ms},
                 .handler = job.queue->index,
                 .attempt = delivery.attempt,
                 .hops = delivery.event.hops,
                 .phase = Phase::notify};
  job.bytes.clear();
  const auto put = [&job](Part which, std::string_view bytes) {
    job.heading.spans[static_cast<std::size_t>(which)] = {job.heading.size, static_cast<std::uint32_t>(bytes.size())};
    job.heading.size = static_cast<std::uint32_t>(job.bytes.append(bytes).size());
  };
  const events::Event& event = delivery.event;
  put(Part::handler, declaration_.subscriber);
  put(Part::id, event.flow);
  put(Part::step, event.type);
  put(Part::key, delivery.key);
  put(Part::input, event.data.bytes());
  if (!event.meta.is_nil()) put(Part::meta, event.meta.bytes());
  put(Part::event_id, event.id);
  put(Part::event_cause, event.cause);
  put(Part::event_source, event.source);
  return job;
}

bool Subscriber::begin(Job& job, Instant now) {
  job.heading.begin_by = job.delivery != nullptr ? consumer_->begin_by(*job.delivery) : Instant{};
  job.heading.deadline = now + job.timeout();
  if (job.heading.begin_by > now) return true;
  give_up(job, now);
  return false;
}

void Subscriber::answer(std::span<Job* const> jobs, std::span<const Answered> outcomes, Instant now) {
  for (auto outcome = outcomes.begin(); Job* job : jobs) {
    const Answer& answer = outcome++->answer;
    const Status status = answer.status <= SKALD_PENDING ? static_cast<Status>(answer.status) : Status::error;
    if (job->delivery != nullptr) consumer_->finish(*job->delivery, {status, answer.output, answer.message}, now);
    backlog_.remove(*job);
  }
}

void Subscriber::give_up(Job& job, Instant /*now*/) {
  if (job.delivery != nullptr) consumer_->put_back(*job.delivery);
  backlog_.remove(job);
}

void Subscriber::review(Instant now) {
  next_review_ = now + event_patience;
  for (Queue* queue : queues_) {
    const auto given_back = std::erase_if(queue->waiting, [&](Job* job) {
      const bool late = job->interruptions == 0 && now - job->arrived > event_patience;
      if (late) give_up(*job, now);
      return late;
    });
    if (given_back > 0) queue->pace.forget();
  }
  backlog_.for_each_event([&](Job& job) {
    if (job.queue->source != this || job.heading.deadline > now) return;
    const std::string why = "the handler did not answer within " + format_duration(job.heading.timeout);
    consumer_->finish(*std::exchange(job.delivery, nullptr), {Status::error, {}, why}, now);
  });
}

}  // namespace skald::worker
