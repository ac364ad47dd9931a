#include "worker/dispatch/dispatcher.hpp"

#include "common/log.hpp"

namespace skald::worker {
namespace {

using namespace std::chrono_literals;

constexpr Duration review_period = 5ms;
// Far longer than a window is meant to last.
constexpr Duration longest_wait = 50ms;
constexpr Duration longest_sleep = 1s;
// A wake-up this late means that the process was frozen.
constexpr Duration oversleep = 250ms;
// One signal often comes twice, directly and through the process group.
constexpr Duration echo = 500ms;
// For handlers that were told to stop.
constexpr Duration last_chance = 1s;
// For an orchestrator to reply to the last outcomes, and plugins to be destroyed.
constexpr Duration farewell = 3s;

std::vector<std::string> distinct_endpoints(const WorkerOptions& options) {
  if (options.endpoints.empty()) return {std::string{default_endpoint}};
  const std::set<std::string> distinct{options.endpoints.begin(), options.endpoints.end()};
  return {distinct.begin(), distinct.end()};
}

DealerOptions dealer_options(const WorkerOptions& options) {
  const auto credentials = read_credentials(options.key, options.orchestrator_key);
  if (!credentials) throw std::invalid_argument{credentials.error().message};
  return {*credentials};
}

}  // namespace

Dispatcher::Dispatcher(const WorkerOptions& options, Registration in_process)
    : options_{options},
      drain_timeout_{std::min<Duration>(options.drain_timeout, limits::duration)},
      subscribers_{options},
      crew_{{{options.plugins, options.settings}, std::move(in_process)},
            options.threads,
            backlog_,
            orchestrators_,
            [this](const Offer& offer) { open(offer); }},
      listener_{.command = [this](Job& job) { crew_.enqueue(job); },
                .too_late =
                    [this](Job& job) {
                      job.heading.deadline = {};
                      crew_.ask_to_stop(job);
                    }} {
  if (options.threads < 1 || options.threads > most_threads) {
    throw std::invalid_argument{fmt::format("a worker has 1 to {} threads", most_threads)};
  }
  if (options.redis.empty()) connect();  // With a Redis, it may turn out to have only subscribers.
}

void Dispatcher::connect() {
  switchboard_.emplace(distinct_endpoints(options_), dealer_options(options_), options_.threads, backlog_);
}

void Dispatcher::open(const Offer& offer) {
  if (!switchboard_ && !offer.handlers.empty()) connect();
  backlog_.open(offer.handlers, options_.threads, orchestrators_);
  subscribers_.open(offer.declarations, backlog_);
}

bool Dispatcher::settled() const { return !switchboard_ || switchboard_->settled(); }

void Dispatcher::stop() {
  stop_asked_ = true;
  stopping_.ring();
}

void Dispatcher::run() {
  for (Instant now = Clock::now(); now < leave_by_; now = Clock::now()) {
    turn(now);
    if (crew_.closed() && settled() && subscribers_.left()) break;
    wait(now);
  }
  crew_.stop_listening();
  if (!backlog_.empty()) log::warning("leaving with handlers still running; their commands will be sent again");
  if (!subscribers_.left()) log::warning("leaving before Redis has confirmed all events; they will be delivered again");
  if (!settled()) log::warning("leaving with outcomes that no orchestrator has confirmed");
}

void Dispatcher::turn(Instant now) {
  crew_.collect(now);
  if (switchboard_) {
    switchboard_->offer(crew_.able() && !drain_began_);
    switchboard_->receive(listener_, now);
  }
  if (stop_asked_ || drain_began_) drain(now);
  subscribers_.turn(crew_.able() && !drain_began_, crew_, now);
  crew_.dispatch(now);
  if (now >= next_review_) review(now);
  if (switchboard_) switchboard_->flush(now);
}

void Dispatcher::review(Instant now) {
  next_review_ = now + review_period;
  keep_alive(backlog_.suspects(), now);
  for (Queue& queue : backlog_.queues()) {
    const auto fresh = std::ranges::find(queue.waiting, 0, &Job::interruptions);
    if (fresh != queue.waiting.end() && now - (*fresh)->arrived > longest_wait) {
      queue.pace.forget();
      switchboard_->release_surplus(queue, now);
      for (Job* job : queue.waiting) job->arrived = now;
    }
    keep_alive(queue.waiting, now);
  }
}

void Dispatcher::keep_alive(std::deque<Job*>& waiting, Instant now) {
  std::erase_if(waiting, [&](Job* job) {
    if (job->link == nullptr) return false;  // An event's time begins with its handler.
    const bool hopeless = job->heading.deadline <= now || (!switchboard_->offers() && job->interruptions == 0);
    if (hopeless) {
      switchboard_->give_up(*job, now);
    } else if (job->timeout_spent(now) > job->timeout() / 4) {
      switchboard_->extend(*job, now);
    }
    return hopeless;
  });
}

void Dispatcher::drain(Instant now) {
  stopping_.clear();
  const bool asked = stop_asked_.exchange(false);
  if (!drain_began_) {
    log::info("draining, for at most {}", format_duration(drain_timeout_));
    drain_began_ = now;
    impatient_from_ = now + drain_timeout_;
    if (switchboard_) switchboard_->offer(false);
    review(now);
  } else if (asked && now - *drain_began_ > echo) {
    impatient_from_ = now;
  }
  if (now >= impatient_from_) {
    crew_.ask_all_to_stop();
    impatient_from_ = Instant::max();
    leave_by_ = std::min(leave_by_, now + last_chance);
  }
  if (backlog_.empty()) {
    crew_.close();
    leave_by_ = std::min(leave_by_, now + farewell);
  }
}

void Dispatcher::wait(Instant now) {
  const auto has_waiting = [](const Queue& queue) { return !queue.waiting.empty(); };
  const bool reviewing = !backlog_.suspects().empty() || std::ranges::any_of(backlog_.queues(), has_waiting);
  const Instant due = std::min({now + longest_sleep, reviewing ? next_review_ : Instant::max(), crew_.next_due(),
                                switchboard_ ? switchboard_->next_due() : Instant::max(), subscribers_.next_due(),
                                impatient_from_, leave_by_});
  spinner_.note_load(backlog_.size());
  descriptors_ = {stopping_.descriptor(), subscribers_.descriptor()};
  crew_.add_descriptors(descriptors_);
  Dealer::wait(switchboard_ ? switchboard_->dealers() : std::span<Dealer* const>{}, descriptors_,
               std::chrono::ceil<Duration>(due - now), &spinner_);
  if (switchboard_ && Clock::now() > std::max(due, now) + oversleep) switchboard_->overslept(now);
}

}  // namespace skald::worker
