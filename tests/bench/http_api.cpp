// Starts over HTTP, and what watching costs.
#include <algorithm>
#include <future>

#include <poll.h>

#include "tests/bench/http_rig.hpp"
#include "tests/bench/load.hpp"

namespace skald::bench {
namespace {

// Each connection starts a saga, and another as soon as that is acknowledged. The sagas run meanwhile.
void time_http_starts(std::size_t connections, bool wait) {
  constexpr double seconds = 3;
  HttpRig http;
  std::vector<KeptAlive> clients;
  std::vector<pollfd> watched;
  std::size_t started = 0, answered = 0;
  const auto start = [&](const KeptAlive& client) {
    client.send("POST", "/v1/sagas",
                fmt::format(R"({{"saga":"order","id":"{}","wait":{},"input":{{"customer":4711,"note":"{:n<78}"}}}})",
                            started++, wait, ""));
  };
  while (clients.size() < connections) watched.push_back({clients.emplace_back(http.port).descriptor(), POLLIN, 0});

  const Stopwatch clock;
  for (const KeptAlive& client : clients) start(client);
  while (clock.seconds() < seconds) {
    expect(::poll(watched.data(), watched.size(), static_cast<int>(test::patience.count())) > 0, "a response comes");
    for (std::size_t index = 0; index < connections; ++index) {
      if (watched[index].revents == 0) continue;
      const bool as_expected = clients[index].receive().contains(wait ? "completed" : "running");
      if (!as_expected) throw std::runtime_error{"a saga is in the wrong state"};
      ++answered;
      start(clients[index]);
    }
  }
  report(fmt::format("{} connections{}", connections, wait ? ", waiting for the end" : ""),
         "{:.0f} starts a second, {:.0f} us of the orchestrator's CPU each",
         static_cast<double>(answered) / clock.seconds(),
         cpu_seconds(http.rig.stack.orchestrator()) * 1e6 / static_cast<double>(answered));
}

const Benchmark http_starts{"http-starts", [] {
                              for (const std::size_t connections : {16, 64, 256}) time_http_starts(connections, false);
                              time_http_starts(256, true);
                            }};

// As an open dashboard does, and a scraper far keener than is usual.
void watch_as_an_operator(int port, std::future<void> over) {
  const KeptAlive client{port};
  const auto get = [&](std::string_view target) {
    client.send("GET", target);
    expect(!client.receive().empty(), "a view comes");
  };
  for (int second = 0; over.wait_for(std::chrono::seconds{second > 0 ? 1 : 0}) == std::future_status::timeout;
       ++second) {
    get("/v1/stats");
    get("/metrics");
    if (second % 2 != 0) continue;
    get("/v1/troubles");
    get("/v1/sagas?limit=100");
  }
}

struct Sample {
  double per_second;
  double cpu_us;
};

Sample sample_throughput(bool watched) {
  HttpRig http;
  std::future<void> watcher;
  std::promise<void> over;
  if (watched) watcher = std::async(std::launch::async, watch_as_an_operator, http.port, over.get_future());
  const Speed speed = drive(http.rig.stack.endpoint(), {});
  over.set_value();
  if (watched) watcher.get();
  return {speed.per_second, cpu_seconds(http.rig.stack.orchestrator()) * 1e6 / static_cast<double>(speed.finished)};
}

// In pairs, each in the other order from the last, so that a drift in the machine's speed cancels out.
void time_watching() {
  constexpr int pairs = 7;
  std::vector<double> throughput_lost, cpu_added;
  for (int pair = 0; pair < pairs; ++pair) {
    const bool watched_first = pair % 2 == 0;
    Sample watched = sample_throughput(watched_first), alone = sample_throughput(!watched_first);
    if (!watched_first) std::swap(watched, alone);
    throughput_lost.push_back(100 * (1 - watched.per_second / alone.per_second));
    cpu_added.push_back(100 * (watched.cpu_us / alone.cpu_us - 1));
  }
  const auto show = [](std::string_view what, const std::vector<double>& percent) {
    report(what, "{:.1f}%; the pairs gave {:.1f}% to {:.1f}%", median(percent), std::ranges::min(percent),
           std::ranges::max(percent));
  };
  show("throughput lost to a dashboard and scraper", throughput_lost);
  show("orchestrator's CPU added to a saga", cpu_added);
}
const Benchmark watching{"watching", time_watching};

}  // namespace
}  // namespace skald::bench
