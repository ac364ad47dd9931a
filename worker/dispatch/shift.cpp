#include "worker/dispatch/shift.hpp"

#include "common/text.hpp"

namespace skald::worker {
namespace {

// Several times what a batch is meant to take.
constexpr Duration batch_patience{2};
constexpr Pace::Seconds brief_run = std::chrono::microseconds{25};
constexpr Pace::Seconds brief_batch = std::chrono::microseconds{250};

// The orchestrator does not compensate an action that was sent once and refused, but this one ran twice.
Answer vetted(const Job& job, const Answer& answer) {
  if (job.interruptions == 0 || answer.status != SKALD_FAILED || job.heading.phase != Phase::action) return answer;
  return Answer::error(answer.message);
}

}  // namespace

std::string Shift::why_not_started() const {
  if (!refusal_.empty()) return refusal_;
  const std::string what = loading_.empty() ? "the handlers" : "the plugin " + quote(loading_);
  return fmt::format("the process ended while loading {}: {}", what, pool_.ending().value_or(""));
}

Shift::Batch& Shift::take_spare_batch() {
  if (spare_.empty()) return batches_.emplace_back(Batch{pool_.add_lane(), batches_.size()});
  Batch& batch = *spare_.back();
  spare_.pop_back();
  return batch;
}

void Shift::start(std::deque<Job*>& waiting, std::size_t most, Instant now) {
  Batch& batch = take_spare_batch();
  add_run(batch, waiting, most, now);
  launch(batch, now);
}

// A handler that is running already, or has been held up, goes alone. So one that blocks can delay another just once.
void Shift::start_all(Queue& queue, std::size_t threads, Instant now) {
  const Pace::Seconds time = queue.pace.time_for(queue.waiting.size());
  if (time < brief_run && queue.threads_busy == 0 && !queue.held_up) {
    if (brief_ == nullptr) brief_ = &take_spare_batch();
    add_run(*brief_, queue.waiting, queue.pace.batch(), now);
    if ((brief_time_ += time) > brief_batch || !brief_->lane.has_room()) start_the_brief(now);
  }
  while (!queue.waiting.empty() && queue.threads_busy < threads) start(queue.waiting, queue.pace.batch(), now);
}

void Shift::start_the_brief(Instant now) {
  if (brief_ != nullptr) launch(*std::exchange(brief_, nullptr), now);
  brief_time_ = {};
}

void Shift::add_run(Batch& batch, std::deque<Job*>& waiting, std::size_t most, Instant now) {
  const Link* link = waiting.front()->link;
  Queue* queue = waiting.front()->queue;
  const std::size_t begin = batch.jobs.size();
  while (!waiting.empty() && batch.jobs.size() - begin < most && batch.lane.has_room()) {
    Job& job = *waiting.front();
    if (job.link != link || job.queue != queue) break;
    waiting.pop_front();
    if (!queue->source->begin(job, now)) continue;
    batch.lane.add(job.heading, job.bytes);
    batch.jobs.push_back(&job);
  }
  if (batch.jobs.size() == begin) return;
  batch.runs.push_back({queue, begin, batch.jobs.size()});
  ++queue->threads_busy;
}

void Shift::launch(Batch& batch, Instant now) {
  if (batch.jobs.empty()) return spare_.push_back(&batch);
  batch.overdue = batch.jobs.size() > 1 ? now + batch_patience : Instant::max();
  busy_.push_back(&batch);
  batch.lane.start();
}

void Shift::collect(Instant now) {
  for (Report& report : pool_.take_reports()) read(std::move(report), now);
  std::erase_if(busy_, [&](Batch* batch) { return collect(*batch, now); });
}

void Shift::read(Report report, Instant now) {
  auto& switchboard = orchestrators_.switchboard;
  switch (report.kind) {
    case Report::loading: loading_ = std::move(report.text); break;
    case Report::refused: refusal_ = std::move(report.text); break;
    case Report::ready: offer_ = std::move(report.offer); break;
    case Report::extend:
      if (switchboard) switchboard->extend_later(report.text);
      break;
    default:
      if (switchboard) switchboard->answer_later({report.text, {report.status, report.output, report.message}}, now);
  }
}

bool Shift::collect(Batch& batch, Instant now) {
  if (!batch.lane.finished()) {
    if (const auto place = batch.lane.take_extension();
        place && *place >= batch.answered && *place < batch.jobs.size()) {
      batch.jobs[*place]->queue->source->extend(*batch.jobs[*place], now);
    }
    if (batch.overdue > now) return false;
    // A thread that has not had the processor yet is no slower than another would be.
    batch.overdue = now + batch_patience;
    if (batch.lane.has_begun()) cut_short(batch, now);
    return false;
  }
  cut_short(batch, now);
  batch.lane.clear();
  batch.runs.clear();
  batch.jobs.clear();
  batch.answered = 0;
  spare_.push_back(&batch);
  return true;
}

void Shift::cut_short(Batch& batch, Instant now) {
  batch.overdue = Instant::max();
  for (const std::size_t begun = batch.lane.take_back(); batch.jobs.size() > begun; batch.jobs.pop_back()) {
    Queue& queue = *batch.jobs.back()->queue;
    queue.waiting.push_front(batch.jobs.back());
    queue.held_up = true;
  }
  for (Run& run : batch.runs) {
    if (run.queue == nullptr) continue;
    run.end = std::clamp(batch.jobs.size(), run.begin, run.end);
    if (batch.answered >= run.begin) send_answers(batch, run, now);
    if (batch.answered >= run.end || run.begin == run.end) end(run);
  }
}

void Shift::send_answers(Batch& batch, Run& run, Instant now) {
  const std::size_t first = batch.answered;
  outcomes_.clear();
  while (const auto answer = batch.answered < run.end ? batch.lane.take_answer() : std::nullopt) {
    const Job& job = *batch.jobs[batch.answered++];
    run.bytes += job.bytes.size();
    run.took += answer->took;
    outcomes_.push_back({job.part(Part::token), vetted(job, *answer)});
  }
  if (outcomes_.empty()) return;
  run.queue->source->answer(std::span{batch.jobs}.subspan(first, outcomes_.size()), outcomes_, now);
}

void Shift::end(Run& run) {
  Queue& queue = *std::exchange(run.queue, nullptr);
  --queue.threads_busy;
  if (run.end > run.begin && queue.record(run.end - run.begin, run.bytes, run.took))
    queue.source->window_changed(queue);
}

Instant Shift::next_due() const {
  Instant due = Instant::max();
  for (const Batch* batch : busy_) due = std::min(due, batch->overdue);
  return due;
}

void Shift::ask_to_stop(const Job& job) const {
  for (const Batch* batch : busy_) {
    const std::size_t place = batch->answered;
    if (place < batch->jobs.size() && batch->jobs[place] == &job) batch->lane.ask_to_stop(place);
  }
}

std::vector<Shift::Interrupted> Shift::clear_up(Instant now) {
  std::vector<Interrupted> interrupted;
  for (Batch* batch : std::exchange(busy_, {})) {
    cut_short(*batch, now);
    for (const Run& run : batch->runs) {
      if (run.queue != nullptr) --run.queue->threads_busy;
    }
    for (Job* job : std::span{batch->jobs}.subspan(batch->answered)) {
      interrupted.push_back({job, pool_.crashed_lane() == batch->lane_index});
    }
  }
  return interrupted;
}

}  // namespace skald::worker
