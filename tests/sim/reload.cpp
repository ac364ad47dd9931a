#include "tests/sim/reload.hpp"

#include "common/json.hpp"
#include "orchestrator/fleet/host.hpp"

namespace skald::sim {
namespace {

using scheduler::Scheduler;

struct NoTimers final : scheduler::Timers {
  void follow(std::span<const scheduler::TimerOrder> /*orders*/) override {}
};

void ask_status(Scheduler& scheduler, std::string_view id, std::function<void(Value)> on_reply) {
  scheduler.handle({scheduler::op::Status{id, scheduler::no_wait, true}, scheduler::calling_back(std::move(on_reply))});
}

// Sendings are not stored, so the count of attempts may differ; and `trouble` speaks of workers too.
std::string lasting_part_of(Value status) {
  constexpr auto passing = names<int>("steps", "trouble", "problem");
  std::string lasting;
  MapWriter fields{lasting};
  for (const auto& [key, value] : status.entries()) {
    if (!passing.find(text_of(key))) fields.field(text_of(key), value);
  }
  for (const Value step : status["steps"].elements()) {
    MapWriter{fields.key(text_of(step["name"]))}.field("state", step["state"]).field("items", step["items"]);
  }
  return lasting;
}

void compare(World& world, const std::string& live, const std::string& reloaded) {
  world.sights.add(Sight::reload_compared);
  if (live == reloaded) return;
  const auto shown = [](const std::string& status) { return to_json(Value::trusted(status)).value(); };
  world.tap.note(fmt::format("in memory: {}\nreloaded: {}", shown(live), shown(reloaded)),
                 [](Ledger&) { check(false, "rule 1: a reload from the store gives the same status"); });
}

}  // namespace

void compare_reload(World& world, Scheduler& live, scheduler::MemoryStore store) {
  scheduler::Recovered recovered = store.take_over(0);
  std::vector<std::string> ids;
  ids.reserve(recovered.sagas.size());
  for (const auto& [serial, saga] : recovered.sagas) ids.emplace_back(saga::Saga::opening_of(saga.journal).id);
  check(ids.size() == live.sagas_in_memory(), "rule 1: the log holds every unfinished saga, and no other");

  NoTimers timers;
  fleet::Host host{timers, {}};
  host.begin_turn(world.now());
  Scheduler& twin = host.adopt(0, store, std::move(recovered));
  for (const std::string& id : ids) {
    const auto reloaded = std::make_shared<std::string>();
    ask_status(twin, id, [reloaded](Value status) { *reloaded = lasting_part_of(status); });
    ask_status(live, id, [&world, reloaded](Value status) {
      if (status["error"]["code"].text() != "unavailable") compare(world, lasting_part_of(status), *reloaded);
    });
  }
  twin.end_turn();
  store.deliver(twin);
}

}  // namespace skald::sim
