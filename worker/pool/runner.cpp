#include "worker/pool/runner.hpp"

#include <csignal>
#include <thread>

#include <sys/socket.h>

#include "worker/plugin/bytes.hpp"

namespace skald::worker {
namespace {

std::atomic<std::int32_t>* crashed_lane = nullptr;
thread_local std::int32_t this_lane = Board::nobody;

void own_up() {
  std::int32_t nobody = Board::nobody;
  crashed_lane->compare_exchange_strong(nobody, this_lane);
}

void crash(int signal) {
  own_up();
  std::raise(signal);
}

// exit() destroys the caller's thread_local objects first. The process ends there, before the statics that other
// handlers are still using are destroyed under them.
struct ExitWatch {
  ~ExitWatch() {
    if (this_lane == Board::nobody || crashed_lane == nullptr) return;
    own_up();
    std::fflush(stdout);
    ::_exit(EXIT_FAILURE);
  }
};

skald_command command_of(const Heading& heading) {
  const auto part = [&](Part which) {
    return bytes_of(heading.part(which, reinterpret_cast<const char*>(&heading + 1)));
  };
  return {.phase = static_cast<std::uint32_t>(heading.phase),
          .attempt = heading.attempt,
          .timeout_ms = static_cast<std::uint64_t>(heading.timeout.count()),
          .token = part(Part::token),
          .handler = part(Part::handler),
          .saga = part(Part::saga),
          .id = part(Part::id),
          .step = part(Part::step),
          .key = part(Part::key),
          .action_key = part(Part::action_key),
          .input = part(Part::input),
          .result = part(Part::result),
          .meta = part(Part::meta),
          .cause = part(Part::cause),
          .event_id = part(Part::event_id),
          .event_cause = part(Part::event_cause),
          .event_source = part(Part::event_source),
          .event_hops = heading.hops};
}

}  // namespace

// A handler may hand its command to helper threads, so the deadline is atomic.
class Runner::Attempt final : public Call {
 public:
  Attempt(Runner& runner, ThreadEnd& lane, const Heading& heading)
      : runner_{runner}, lane_{lane}, timeout_{heading.timeout}, deadline_{heading.deadline} {}

  void answer(const skald_outcome& outcome) override { lane_.write(Answer::clipped(outcome)); }

  void extend() override {
    const Clock::duration least_gain = std::min<Clock::duration>(timeout_ / 32, Duration{100});
    const Instant now = Clock::now();
    if (now >= deadline_.load() || now + timeout_ - deadline_.load() < least_gain) return;
    deadline_ = now + timeout_;
    lane_.ask_for_extension();
    runner_.ring();
  }

  [[nodiscard]] bool should_stop() const override {
    return lane_.asked_to_stop() || runner_.board_.header().impatient || Clock::now() >= deadline_.load();
  }

 private:
  Runner& runner_;
  ThreadEnd& lane_;
  Clock::duration timeout_;
  std::atomic<Instant> deadline_;
};

Runner::Runner(Descriptor board, Descriptor reports)
    : board_{std::move(board)},
      orders_{Data{board_.orders()}.as<Orders>()},
      reports_{std::move(reports)},
      handlers_{orders_.settings, *this} {}

void Runner::record_crashes() {
  crashed_lane = &board_.header().crashed_lane;
  struct sigaction once{};
  once.sa_handler = crash;
  once.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) ::sigaction(signal, &once, nullptr);
}

void Runner::run(const Registration& linked) {
  if (const auto loaded = load(linked)) {
    send(encode(Report{.kind = Report::ready, .offer = {handlers_.names(), handlers_.declarations()}}));
    serve();
  } else {
    send(encode(Report{Report::refused, loaded.error().message}));
  }
  handlers_.destroy();
}

Result<> Runner::load(const Registration& linked) {
  auto loaded = handlers_.load_linked([&](const skald_host* host) { linked(Registry{*host}); });
  for (auto file = orders_.plugins.begin(); loaded && file != orders_.plugins.end(); ++file) {
    send(encode(Report{Report::loading, *file}));
    loaded = handlers_.load(*file);
  }
  return loaded ? handlers_.check() : loaded;
}

void Runner::serve() {
  std::deque<ThreadEnd> lanes;
  std::vector<std::jthread> threads;
  Board::Header& header = board_.header();
  for (header.attention.wait(); !header.closing; header.attention.wait()) {
    const auto index = static_cast<std::int32_t>(lanes.size());
    threads.emplace_back(&Runner::work, this, std::ref(lanes.emplace_back(board_.map_lane(index))), index);
  }
  for (const ThreadEnd& lane : lanes) lane.wake();
}

void Runner::work(ThreadEnd& lane, std::int32_t index) {
  thread_local const ExitWatch watch;
  this_lane = index;
  for (lane.wait(); !board_.header().closing; lane.wait()) {
    for (Instant now = Clock::now(); const Heading* heading = lane.begin(now);) {
      Attempt attempt{*this, lane, *heading};
      handlers_.run(heading->handler, command_of(*heading), attempt);
      const Instant began = std::exchange(now, Clock::now());
      lane.end(now - began);
    }
    lane.finish();
    ring();
  }
  this_lane = Board::nobody;
}

void Runner::answer(std::string_view token, const skald_outcome& outcome) {
  const Answer answer = Answer::clipped(outcome);
  send(encode(Report{.kind = Report::answer,
                     .text = std::string{token},
                     .status = answer.status,
                     .output = std::string{answer.output},
                     .message = std::string{answer.message}}));
}

void Runner::extend(std::string_view token) { send(encode(Report{Report::extend, std::string{token}})); }

// It fails only when the dispatcher has gone, and then there is nobody to tell.
void Runner::send(std::string_view bytes) {
  const std::lock_guard lock{sending_};
  while (!bytes.empty()) {
    const auto sent = TEMP_FAILURE_RETRY(::send(reports_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    bytes.remove_prefix(sent);
  }
}

}  // namespace skald::worker
