#include "worker/dispatch/crew.hpp"

#include <fmt/format.h>

#include "common/log.hpp"
#include "common/text.hpp"
#include "worker/dispatch/log_report.hpp"

namespace skald::worker {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t remembered_keys = 10'000;
// A long command must finish some time, however often others crash the pool.
constexpr int interruptions_to_bear = 2;
// After a failed start, and a crash that no command explains, so that neither spins.
constexpr Duration start_pause = 1s;
constexpr Duration crash_pause = 100ms;
constexpr Duration look_period = 1s;

}  // namespace

Crew::Crew(PoolPlan plan, std::size_t threads, Backlog& backlog, Orchestrators& orchestrators,
           std::function<void(const Offer&)> open)
    : plan_{std::move(plan)},
      threads_{threads},
      backlog_{backlog},
      orchestrators_{orchestrators},
      open_{std::move(open)} {}

void Crew::enqueue(Job& job) {
  // A compensation has its action's input.
  const bool suspect = !suspect_keys_.empty() && (suspect_keys_.contains(job.part(Part::key)) ||
                                                  suspect_keys_.contains(job.part(Part::action_key)));
  (suspect ? backlog_.suspects() : job.queue->waiting).push_back(&job);
}

void Crew::remember(const Job& suspect) {
  const std::string_view key = suspect.part(Part::key);
  if (key.empty() || suspect_keys_.contains(key)) return;
  suspect_keys_.insert(suspect_keys_by_age_.emplace_back(key));
  if (suspect_keys_.size() <= remembered_keys) return;
  suspect_keys_.erase(suspect_keys_by_age_.front());
  suspect_keys_by_age_.pop_front();
}

void Crew::fill(Post& post, Instant now) {
  if (post.shift || post.vacant_until > now) return;
  try {
    post.shift = std::make_unique<Shift>(plan_, orchestrators_);
  } catch (const std::system_error& problem) {
    failed_to_start(post, problem.what(), now);
  }
}

void Crew::dispatch(Instant now) {
  if (closing_) return;
  fill(shared(), now);
  if (!backlog_.suspects().empty()) dispatch_suspects(now);
  if (!shared().ready) return;
  Shift& shift = *shared().shift;
  backlog_.for_each_queue([&](Queue& queue) {
    if (!queue.waiting.empty()) shift.start_all(queue, threads_, now);
  });
  shift.start_the_brief(now);
}

void Crew::dispatch_suspects(Instant now) {
  std::deque<Job*>& suspects = backlog_.suspects();
  const std::span solitary = std::span{posts_}.subspan(1);
  for (Post& post : solitary) {
    if (!post.ready || !post.shift->idle() || suspects.empty()) continue;
    if (suspects.front()->queue->threads_busy < threads_) post.shift->start(suspects, 1, now);
  }
  std::size_t coming = 0;
  for (const Post& post : solitary) coming += post.shift && post.shift->idle() ? 1 : 0;
  for (Post& post : solitary) {
    if (post.shift || coming >= suspects.size()) continue;
    fill(post, now);
    ++coming;
  }
}

void Crew::collect(Instant now) {
  if (now >= next_look_) {
    for_each_shift([](Shift& shift) { shift.pool().look_for_end(); });
    next_look_ = now + look_period;
  }
  for (Post& post : posts_) {
    if (post.filled()) collect(post, now);
  }
}

void Crew::collect(Post& post, Instant now) {
  post.shift->collect(now);
  if (!post.shift->pool().ending()) {
    if (!post.ready && post.shift->offer() != nullptr) welcome(post, now);
  } else if (!closing_) {  // A closed pool is kept, because threads of this program may still call into it.
    post.ready ? crashed(post, now) : failed_to_start(post, post.shift->why_not_started(), now);
  }
}

void Crew::welcome(Post& post, Instant now) {
  const Offer& offer = *post.shift->offer();
  if (offer_.empty()) {
    offer_ = encode(offer);
    open_(offer);
    std::vector<std::string_view> handlers;
    backlog_.for_each_queue([&](const Queue& queue) { handlers.emplace_back(queue.handler); });
    log::info("handlers: {}; up to {} of each at once", fmt::join(handlers, ", "), threads_);
  } else if (offer_ != encode(offer)) {
    return failed_to_start(post, "the plugins now have other handlers; restart the worker", now);
  }
  post.ready = true;
  able_ = able_ || &post == &shared();
}

void Crew::failed_to_start(Post& post, const std::string& why, Instant now) {
  if (offer_.empty()) throw std::runtime_error{why};
  log_report("cannot start a pool: " + why);
  post = {.vacant_until = now + start_pause};
  if (&post != &shared()) {
    for (Job* job : std::exchange(backlog_.suspects(), {})) {
      job->queue->source->fail(*job, "the command may crash the worker, and no process starts for it: " + why, now);
    }
    return;
  }
  able_ = false;
  backlog_.for_each_queue([&](Queue& queue) {
    for (Job* job : std::exchange(queue.waiting, {})) queue.source->give_up(*job, now);
  });
}

void Crew::crashed(Post& post, Instant now) {
  const std::string how = *post.shift->pool().ending();
  const std::vector<Shift::Interrupted> interrupted = post.shift->clear_up(now);
  post = {.vacant_until = interrupted.empty() ? now + crash_pause : now};
  if (&post == &shared()) log::error("the pool crashed ({}); commands running: {}", how, interrupted.size());

  const bool explained = std::ranges::any_of(interrupted, &Shift::Interrupted::crashed);
  for (const auto& [job, crashed_here] : interrupted) {
    if (&post != &shared()) {
      log::saga(log::Level::error, job->part(Part::id), "{} crashed its process ({})", quote(job->queue->handler), how);
      remember(*job);
      job->queue->source->fail(*job, fmt::format("the handler crashed its process ({})", how), now);
      continue;
    }
    const bool alone = ++job->interruptions > interruptions_to_bear || crashed_here || !explained;
    if (crashed_here) remember(*job);
    alone ? backlog_.suspects().push_back(job) : job->queue->waiting.push_front(job);
  }
}

void Crew::ask_to_stop(const Job& job) const {
  for_each_shift([&](const Shift& shift) { shift.ask_to_stop(job); });
}

void Crew::ask_all_to_stop() {
  for_each_shift([](Shift& shift) { shift.pool().ask_all_to_stop(); });
}

void Crew::close() {
  if (!std::exchange(closing_, true)) for_each_shift([](Shift& shift) { shift.pool().close(); });
}

bool Crew::closed() const { return closing_ && std::ranges::none_of(posts_, &Post::filled); }

void Crew::stop_listening() {
  for_each_shift([](Shift& shift) { shift.pool().stop_listening(); });
}

Instant Crew::next_due() const {
  Instant due = posts_.front().shift || closing_ ? Instant::max() : posts_.front().vacant_until;
  for_each_shift([&](const Shift& shift) { due = std::min(due, shift.next_due()); });
  return due;
}

void Crew::add_descriptors(std::vector<int>& descriptors) {
  for_each_shift([&](Shift& shift) { descriptors.push_back(shift.pool().descriptor()); });
}

}  // namespace skald::worker
