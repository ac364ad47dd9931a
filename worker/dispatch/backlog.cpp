#include "worker/dispatch/backlog.hpp"

#include "worker/plugin/status.hpp"

namespace skald::worker {
namespace {

constexpr auto parts =
    names<Part>("token", "handler", "saga", "id", "step", "key", "action_key", "input", "result", "meta", "cause");

constexpr std::size_t buffer_worth_keeping = 4 * limits::kib;

}  // namespace

Message::Message(std::string_view& bytes) {
  static constexpr auto longest = static_cast<std::uint64_t>(Duration{limits::duration}.count());
  heading.timeout = limits::duration;
  const auto read_field = [this, start = bytes.data()](Value key, Value field) {
    const std::string_view name = key.text().value_or("");
    if (field.is_nil()) return;
    if (const auto which = parts.find(name)) {
      const std::string_view part = *which >= Part::input ? field.bytes() : field.text().value_or(std::string_view{});
      if (part.empty()) return;
      heading.spans[static_cast<std::size_t>(*which)] = {static_cast<std::uint32_t>(part.data() - start),
                                                         static_cast<std::uint32_t>(part.size())};
    } else if (name == "op") {
      op = field.text().value_or("");
    } else if (name == "phase") {
      const auto phase = phases.find(field.text().value_or(""));
      known_phase = phase.has_value();
      heading.phase = phase.value_or(Phase::action);
    } else if (name == "attempt") {
      heading.attempt = static_cast<std::uint32_t>(field.natural().value_or(0));
    } else if (name == "timeout_ms") {
      heading.timeout = Duration{std::min(field.natural().value_or(longest), longest)};
    }
  };
  value = Value::take_visiting(bytes, read_field);
  if (value) heading.size = static_cast<std::uint32_t>(value->bytes().size());
}

void Backlog::open(const std::vector<std::string>& handlers, std::size_t threads, Source& source) {
  for (const std::string& handler : handlers) {
    latest_ = &queues_.emplace_back(Queue{handler, static_cast<std::uint32_t>(queues_.size()), Pace{threads}, &source});
    by_handler_.emplace(latest_->handler, latest_);
  }
}

Queue& Backlog::add_event_queue(std::string name, std::size_t threads, Source& source) {
  const auto index = static_cast<std::uint32_t>(queues_.size() + event_queues_.size());
  return event_queues_.emplace_back(Queue{std::move(name), index, Pace{threads}, &source});
}

Queue* Backlog::queue_of(std::string_view handler) {
  if (latest_ != nullptr && latest_->handler == handler) return latest_;
  const auto found = by_handler_.find(handler);
  return latest_ = found == by_handler_.end() ? nullptr : found->second;
}

Job& Backlog::add(const Message& command, Queue& queue, Link& link) {
  Job& job = add(queue);
  job.heading = command.heading;
  job.heading.handler = queue.index;
  job.bytes = command.value->bytes();
  job.link = &link;
  return job;
}

Job& Backlog::add(Queue& queue) {
  if (spare_.empty()) spare_.push_back(&jobs_.emplace_back());
  Job& job = *spare_.back();
  spare_.pop_back();
  job.queue = &queue;
  job.interruptions = 0;
  ++queue.held;
  return job;
}

void Backlog::remove(Job& job) {
  --job.queue->held;
  job.link = nullptr;
  job.delivery = nullptr;
  if (job.bytes.capacity() > buffer_worth_keeping) std::string{}.swap(job.bytes);
  spare_.push_back(&job);
}

}  // namespace skald::worker
