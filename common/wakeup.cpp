#include "common/wakeup.hpp"

#include <algorithm>
#include <climits>
#include <csignal>
#include <vector>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

namespace skald {
namespace {

int redirect_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  return signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK);
}

}  // namespace

bool wait_readable(std::initializer_list<int> descriptors, Duration patience) {
  std::vector<pollfd> watched;
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const auto milliseconds = static_cast<int>(std::clamp<Duration::rep>(patience.count(), 0, INT_MAX));
  return TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds)) > 0;
}

Wakeup::Wakeup() : event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd"} {}

void Wakeup::ring() const { eventfd_write(event_.get(), 1); }

void Wakeup::clear() const {
  eventfd_t rings = 0;
  eventfd_read(event_.get(), &rings);
}

StopSignals::StopSignals() : signals_{redirect_stop_signals(), "cannot watch for signals"} {}

bool StopSignals::take() const {
  signalfd_siginfo signal{};
  return ::read(signals_.get(), &signal, sizeof signal) > 0;
}

}  // namespace skald
