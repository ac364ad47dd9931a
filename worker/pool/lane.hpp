// A lane carries a batch of commands to one thread and their answers back, through shared memory and with no lock.
// At any moment, and after a crash, the dispatcher can take the answers so far, and take back what has not begun.
#pragma once

#include <optional>

#include "common/limits.hpp"
#include "worker/pool/board.hpp"
#include "worker/pool/heading.hpp"

namespace skald::worker {

// As a handler gave it: not checked yet.
struct Answer {
  std::uint32_t status;
  std::string_view output;
  std::string_view message;
  Clock::duration took{};

  static Answer error(std::string_view message) { return {SKALD_ERROR, {}, message}; }
  // Keeps just enough of each part to show that it was over its limit.
  static Answer clipped(const skald_outcome& outcome);
};

class Lane {
 public:
  // A batch ends once its commands, or its answers, have passed this.
  static constexpr std::size_t batch_bytes = 1 * limits::mib;
  // A compensation's input and result, with room to spare.
  static constexpr std::size_t command_bytes = 3 * limits::payload_bytes;

  static constexpr std::size_t control_bytes = 64 * limits::kib;  // A whole page on any machine.
  static constexpr std::size_t commands_bytes = batch_bytes + command_bytes + control_bytes;
  static constexpr std::size_t answers_bytes = batch_bytes + limits::payload_bytes + control_bytes;
  static constexpr std::size_t bytes = control_bytes + commands_bytes + answers_bytes;

 protected:
  struct Control;

  explicit Lane(Mapping memory) : memory_{std::move(memory)} {}

  [[nodiscard]] Control& control() const { return *reinterpret_cast<Control*>(memory_.get()); }
  [[nodiscard]] char* commands() const { return memory_.get() + control_bytes; }
  [[nodiscard]] char* answers() const { return commands() + commands_bytes; }

  // Each end keeps its own place, so that a handler's stray write cannot lead the dispatcher astray.
  std::size_t command_offset_ = 0;
  std::size_t answer_offset_ = 0;
  std::uint32_t answered_ = 0;

 private:
  Mapping memory_;
};

class DispatcherEnd : public Lane {
 public:
  explicit DispatcherEnd(Mapping memory);

  [[nodiscard]] bool has_room() const { return command_offset_ < batch_bytes; }
  void add(const Heading& heading, std::string_view command);
  void start();

  // Whether the thread is done with this batch.
  [[nodiscard]] bool finished() const;
  [[nodiscard]] bool has_begun() const;
  // Lets no more commands begin, and returns how many have.
  std::size_t take_back();
  // The next answer, if there is one yet. It is valid until clear().
  std::optional<Answer> take_answer();
  // Makes a finished lane ready for add().
  void clear();

  // Commands are known by their place in the batch.
  [[nodiscard]] std::optional<std::size_t> take_extension() const;
  void ask_to_stop(std::size_t place) const;

 private:
  std::uint32_t count_ = 0;
};

class ThreadEnd : public Lane {
 public:
  explicit ThreadEnd(Mapping memory) : Lane{std::move(memory)} {}

  // Returns for the next batch, or after wake().
  void wait();
  void wake() const;

  // Begins the next command, whose bytes follow its heading. Null if the batch ends here: it does at an expired one.
  const Heading* begin(Instant now);
  void write(const Answer& answer);
  // Publishes what write() wrote.
  void end(Clock::duration took);
  void finish() const;

  void ask_for_extension() const;
  [[nodiscard]] bool asked_to_stop() const;

 private:
  char* unpublished_ = nullptr;
};

}  // namespace skald::worker
