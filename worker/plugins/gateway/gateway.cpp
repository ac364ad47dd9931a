// Where the two styles meet: events start and signal orchestrated sagas, and those publish events.
#include <algorithm>
#include <sstream>
#include <thread>

#include "events/bus_settings.hpp"
#include "worker/barrier/connections.hpp"
#include "worker/plugins/gateway/line.hpp"

namespace skald::gateway {
namespace {

using namespace std::chrono_literals;

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error{result.error().message};
  return *std::move(result);
}

// Redis and the orchestrators have no default address here, since a wrong guess could reach another system.
events::Bus bus_in(const Registry& registry) {
  return or_throw(events::bus_from(registry.setting("redis"), registry.setting("namespace", "default"),
                                   registry.setting("durability", "fsync"), "gateway."));
}

std::optional<ClientOptions> orchestrators_in(const Registry& registry, const std::vector<Saga>& sagas) {
  const bool needed = std::ranges::any_of(
      sagas, [](const Saga& saga) { return !saga.link.started_by.empty() || !saga.link.signals.empty(); });
  ClientOptions options{
      .outage = 5s, .key = registry.setting("key", ""), .orchestrator_key = registry.setting("orchestrator_key", "")};
  std::istringstream endpoints{needed ? registry.setting("connect") : registry.setting("connect", "")};
  for (std::string endpoint; std::getline(endpoints, endpoint, ',');) options.endpoints.push_back(endpoint);
  if (needed && options.endpoints.empty()) throw std::runtime_error{"gateway.connect is empty"};
  return needed ? std::optional{options} : std::nullopt;
}

class Gateway {
 public:
  explicit Gateway(const Registry& registry)
      : sagas{or_throw(read_config(registry.setting("config")))},
        bus_{bus_in(registry)},
        orchestrators_{orchestrators_in(registry, sagas)},
        memory_{registry.setting<Duration>("remember", std::chrono::days{7})} {
    if (memory_ <= 0ms) throw std::runtime_error{"gateway.remember must be more than 0"};
  }

  Outcome with_line(const std::function<Outcome(Line&)>& work) {
    Outcome outcome;
    lines_.lend([](Line& /*line*/) {}, [&](Line& line) { outcome = work(line); });
    return outcome;
  }

  const std::vector<Saga> sagas;

 private:
  static constexpr std::size_t most_lines = 64;

  [[nodiscard]] std::unique_ptr<Line> open_line() const {
    auto client = orchestrators_ ? std::optional{or_throw(Client::connect(*orchestrators_))} : std::nullopt;
    return std::make_unique<Line>(bus_, std::move(client), memory_);
  }

  // On a thread, because a worker starts whether or not Redis is up. The handlers report what is wrong.
  void record_links(const std::stop_token& stop) const {
    events::Visitor bus{bus_, stop};
    for (const Saga& saga : sagas) {
      const auto record = [&](const events::Session& session) {
        return check_bus(session, saga.link).transform([&] { events::record_link(session, saga.link); });
      };
      while (!stop.stop_requested() && !bus.write(record)) redis::rest(250ms, stop);
    }
  }

  events::Bus bus_;
  std::optional<ClientOptions> orchestrators_;
  Duration memory_;
  barrier::Connections<Line> lines_{most_lines, [this] { return open_line(); }};
  std::jthread recorder_{[this](const std::stop_token& stop) { record_links(stop); }};
};

// A start declares what the saga publishes, so that the cycle check sees through it. A signal counts only once, so it
// closes no cycle, even if it answers the saga's own event.
void enlist(const Registry& registry, const std::shared_ptr<Gateway>& gateway, const Saga& saga) {
  const events::SagaLink& link = saga.link;
  const Handler inward = [gateway, &link](const Command& event) {
    return gateway->with_line([&](Line& line) { return pass_inward(line, link, event); });
  };
  for (const std::string& type : link.started_by) {
    registry.subscribe({.subscriber = link.subscriber(), .type = type, .emits = link.publishes, .attempts = 0}, inward);
  }
  for (const auto& [type, signal] : link.signals) {
    registry.subscribe({.subscriber = link.subscriber(), .type = type, .attempts = 0}, inward);
  }
  for (const Publisher& publisher : saga.publishers) {
    registry.handle(publisher.handler, [gateway, &link, &publisher](const Command& command) {
      return gateway->with_line([&](Line& line) { return pass_outward(line, link, publisher, command); });
    });
  }
}

}  // namespace
}  // namespace skald::gateway

SKALD_PLUGIN(registry) {
  const auto gateway = std::make_shared<skald::gateway::Gateway>(registry);
  for (const auto& saga : gateway->sagas) skald::gateway::enlist(registry, gateway, saga);
}
