#include "worker/pool/lane.hpp"

#include <cstddef>
#include <cstring>

#include <sys/mman.h>

#include "worker/plugin/bytes.hpp"

namespace skald::worker {
namespace {

constexpr std::int64_t none = -1;

// The output and the message follow it.
struct AnswerHeading {
  Clock::duration took;
  std::uint32_t status;
  std::uint32_t output_bytes;
  std::uint32_t message_bytes;
};

std::size_t room_for(const Heading& heading) {
  constexpr std::size_t alignment = alignof(Heading);
  return sizeof heading + (heading.size + alignment - 1) / alignment * alignment;
}

char* append(char* place, std::string_view bytes) { return place + bytes.copy(place, bytes.size()); }

// One large payload would otherwise keep its pages for good.
void trim(char* area, std::size_t used, std::size_t size) {
  if (used > Lane::batch_bytes) ::madvise(area + Lane::batch_bytes, size - Lane::batch_bytes, MADV_REMOVE);
}

}  // namespace

struct Lane::Control {
  Semaphore started;
  std::atomic<std::uint32_t> unbegun{0};  // The thread counts it down; the dispatcher may zero it.
  std::atomic<std::uint32_t> answered{0};
  std::atomic<bool> finished{false};
  std::atomic<std::int64_t> to_extend{none};
  std::atomic<std::int64_t> to_stop{none};
};

Answer Answer::clipped(const skald_outcome& outcome) {
  return {outcome.status, view_of(outcome.output).substr(0, limits::payload_bytes + 1),
          view_of(outcome.message).substr(0, limits::message_bytes + 1)};
}

DispatcherEnd::DispatcherEnd(Mapping memory) : Lane{std::move(memory)} { new (&control()) Control; }

void DispatcherEnd::add(const Heading& heading, std::string_view command) {
  char* place = commands() + command_offset_;
  new (place) Heading{heading};
  append(place + sizeof heading, command);
  command_offset_ += room_for(heading);
  ++count_;
}

void DispatcherEnd::start() {
  control().answered = 0;
  control().finished = false;
  control().to_extend = control().to_stop = none;
  control().unbegun = count_;
  control().started.post();
}

bool DispatcherEnd::finished() const { return control().finished; }

bool DispatcherEnd::has_begun() const { return control().unbegun < count_; }

std::size_t DispatcherEnd::take_back() {
  count_ -= std::min(control().unbegun.exchange(0), count_ - answered_);
  return count_;
}

std::optional<Answer> DispatcherEnd::take_answer() {
  if (answered_ >= std::min(count_, control().answered.load(std::memory_order_acquire))) return std::nullopt;
  ++answered_;
  AnswerHeading heading{};
  std::memcpy(&heading, answers() + answer_offset_, sizeof heading);
  const char* output = answers() + answer_offset_ + sizeof heading;
  const std::size_t end = answer_offset_ + sizeof heading + heading.output_bytes + heading.message_bytes;
  if (end + sizeof heading > answers_bytes) return Answer::error("the answer was overwritten in memory");
  answer_offset_ = end;
  return Answer{heading.status,
                {output, heading.output_bytes},
                {output + heading.output_bytes, heading.message_bytes},
                heading.took};
}

void DispatcherEnd::clear() {
  trim(commands(), std::exchange(command_offset_, 0), commands_bytes);
  trim(answers(), std::exchange(answer_offset_, 0), answers_bytes);
  count_ = answered_ = 0;
}

std::optional<std::size_t> DispatcherEnd::take_extension() const {
  if (control().to_extend == none) return std::nullopt;
  return control().to_extend.exchange(none);
}

void DispatcherEnd::ask_to_stop(std::size_t place) const { control().to_stop = static_cast<std::int64_t>(place); }

void ThreadEnd::wait() {
  control().started.wait();
  command_offset_ = answer_offset_ = answered_ = 0;
}

void ThreadEnd::wake() const { control().started.post(); }

const Heading* ThreadEnd::begin(Instant now) {
  const auto* heading = reinterpret_cast<const Heading*>(commands() + command_offset_);
  std::uint32_t unbegun = control().unbegun;
  if (unbegun == 0 || answer_offset_ >= batch_bytes || std::min(heading->deadline, heading->begin_by) <= now)
    return nullptr;
  if (!control().unbegun.compare_exchange_strong(unbegun, unbegun - 1)) return nullptr;
  command_offset_ += room_for(*heading);
  return heading;
}

void ThreadEnd::write(const Answer& answer) {
  const AnswerHeading heading{{},
                              answer.status,
                              static_cast<std::uint32_t>(answer.output.size()),
                              static_cast<std::uint32_t>(answer.message.size())};
  unpublished_ = answers() + answer_offset_;
  std::memcpy(unpublished_, &heading, sizeof heading);
  answer_offset_ = append(append(unpublished_ + sizeof heading, answer.output), answer.message) - answers();
}

void ThreadEnd::end(Clock::duration took) {
  std::memcpy(unpublished_ + offsetof(AnswerHeading, took), &took, sizeof took);
  control().answered.store(++answered_, std::memory_order_release);
}

void ThreadEnd::finish() const { control().finished = true; }

void ThreadEnd::ask_for_extension() const { control().to_extend = answered_; }

bool ThreadEnd::asked_to_stop() const { return control().to_stop == answered_; }

}  // namespace skald::worker
