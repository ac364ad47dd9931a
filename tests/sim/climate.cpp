#include "tests/sim/climate.hpp"

namespace skald::sim {
namespace {

scheduler::Policies random_policies(Dice& dice) {
  scheduler::Policies policies;
  if (dice.percent(55)) return policies;
  for (const std::string_view handler : handlers.words) {
    scheduler::Policy policy;
    if (dice.percent(25)) policy.concurrency = dice.between(1, 4);
    if (dice.percent(20)) policy.rate = scheduler::Quota{dice.between(3, 12), dice.one_of({100ms, 500ms})};
    if (dice.percent(40)) policy.breaker = scheduler::Quota{dice.between(2, 4), dice.one_of({100ms, 800ms})};
    if (policy.concurrency || policy.rate || policy.breaker) policies.emplace(handler, policy);
  }
  return policies;
}

}  // namespace

Climate::Climate(Dice& dice) {
  const auto odds = [&](double most) { return most * dice.one_of({0.0, 0.1, 0.4, 1.0}); };
  const auto times = [&](std::uint32_t most) { return dice.percent(25) ? 0 : dice.between(1, most); };
  faults = {.drop = odds(6),
            .repeat = odds(15),
            .straggle = odds(10),
            .err = odds(35),
            .dawdle = odds(30),
            .defer = odds(25),
            .release = odds(12),
            .stubborn = odds(1.5),
            .meddle = odds(45),
            .relapse = odds(50),
            .absence = odds(40)};
  refuse = odds(25);
  careless = odds(40);
  oversize = odds(3);
  storm = dice.one_of({3'000ms, 10'000ms, 25'000ms});
  latency = dice.one_of({0ms, 3ms, 40ms});
  store_latency = dice.one_of({0ms, 4ms, 25ms});
  timer_lag = dice.one_of({0ms, 20ms});
  retention = dice.one_of({500ms, 5'000ms, 86'400'000ms});
  crashes = times(8);
  outages = times(2);
  worker_mishaps = times(8);
  sick_spells = times(3);
  cramped = dice.percent(35);
  bulky = dice.percent(6);
  policies = random_policies(dice);
  if (dice.percent(80)) return;

  // A gale, for what takes several mishaps to one step: answers overtake each other, and crashes come in runs.
  faults = {.drop = odds(10),
            .repeat = 25,
            .straggle = 20,
            .err = odds(20),
            .dawdle = 70,
            .defer = odds(50),
            .release = odds(30),
            .meddle = 60,
            .relapse = 70,
            .absence = 50};
  refuse = dice.one_of({2.0, 30.0});
  storm = 6s;
  cramped = false;
}

}  // namespace skald::sim
