#include "worker/pool/pool.hpp"

#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/value.hpp"

namespace skald::worker {
namespace {

constexpr std::string_view pool_flag = "--skald-pool";

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array ends{-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor{ends[0], "cannot make a socket"}, Descriptor{ends[1], "cannot make a socket"}};
}

Descriptor copy_of(int descriptor, int how) { return {::fcntl(descriptor, how, 3), "cannot copy a descriptor"}; }

// Programs that a handler runs must not inherit it in turn.
Descriptor inherited(const char* number) {
  const Descriptor given{std::stoi(number), "not a descriptor"};
  return copy_of(given.get(), F_DUPFD_CLOEXEC);
}

}  // namespace

Pool::Pool(const PoolPlan& plan) : Pool{plan, socket_pair()} {}

Pool::Pool(const PoolPlan& plan, std::pair<Descriptor, Descriptor> sockets)
    : board_{encode(plan.orders)}, reports_{std::move(sockets.first)} {
  if (plan.in_process) {
    const int pool_end = sockets.second.get();
    runner_.emplace(copy_of(board_.descriptor(), F_DUPFD_CLOEXEC), std::move(sockets.second));
    thread_ = std::jthread{[this, pool_end, linked = plan.in_process] {
      runner_->run(linked);
      ::shutdown(pool_end, SHUT_WR);
    }};
    return;
  }
  const Descriptor board = copy_of(board_.descriptor(), F_DUPFD);
  const Descriptor reports = copy_of(sockets.second.get(), F_DUPFD);
  // Not the program's path, where an upgrade may have put another version by now.
  process_.emplace(std::vector<std::string>{"/proc/self/exe", std::string{pool_flag}, std::to_string(board.get()),
                                            std::to_string(reports.get())});
}

Pool::~Pool() {
  stop_listening();
  ask_all_to_stop();
  close();
}

std::vector<Report> Pool::take_reports() {
  std::array<char, 64 * limits::kib> chunk;
  const auto received = TEMP_FAILURE_RETRY(::recv(reports_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT));
  if (received == 0 && !ending_) ending_ = wait_for_end();
  if (received <= 0) return {};

  std::vector<Report> reports;
  std::string_view rest = unread_.append(chunk.data(), received);
  while (const auto report = Value::take(rest)) {
    if (!report->is_nil()) reports.push_back(Data{report->bytes(), "the pool's report"}.as<Report>());
  }
  unread_.erase(0, unread_.size() - rest.size());
  return reports;
}

std::string Pool::wait_for_end() {
  if (!process_) return "its threads ended";
  process_->signal(SIGKILL);  // In case it has only closed its socket. An exit under way keeps its status.
  const int status = process_->wait(Duration::max()).value_or(0);
  const char* signal = status > 128 ? ::sigabbrev_np(status - 128) : nullptr;
  return signal != nullptr ? fmt::format("SIG{}", signal) : "it exited";
}

void Pool::look_for_end() {
  if (process_ && process_->wait({})) stop_listening();
}

std::optional<std::size_t> Pool::crashed_lane() const {
  const std::int32_t lane = board_.header().crashed_lane;
  return lane == Board::nobody ? std::nullopt : std::optional<std::size_t>{lane};
}

DispatcherEnd Pool::add_lane() {
  DispatcherEnd lane{board_.add_lane(lanes_++)};
  board_.header().attention.post();
  return lane;
}

void Pool::close() const {
  board_.header().closing = true;
  board_.header().attention.post();
}

void Pool::stop_listening() const { ::shutdown(reports_.get(), SHUT_RD); }

void run_if_pool(int count, const char* const* arguments) {
  if (count != 4 || arguments[1] != pool_flag) return;
  ::prctl(PR_SET_NAME, "skald-pool");
  // A terminal or a service manager signals every process, but the dispatcher leads the drain. Unlike SIG_IGN, a
  // function is not passed on to programs that a handler runs.
  for (const int signal : {SIGTERM, SIGINT, SIGPIPE}) std::signal(signal, [](int) {});
  Runner runner{inherited(arguments[2]), inherited(arguments[3])};
  runner.record_crashes();
  runner.run(register_linked);
  std::exit(EXIT_SUCCESS);  // With `runner` still there for plugins' own threads.
}

}  // namespace skald::worker
