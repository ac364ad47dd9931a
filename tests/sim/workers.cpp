#include "tests/sim/workers.hpp"

#include <algorithm>

#include "common/limits.hpp"

namespace skald::sim {
namespace {

// The cheapest way past a payload's limits.
std::string nested_too_deep() { return std::string(limits::nesting + 1, '\x91') + '\x90'; }

Dice dice_for(Value text) { return Dice{std::hash<std::string_view>{}(text_of(text))}; }

}  // namespace

Workers::Workers(World& world, Host& host, Network& network) : world_{world}, host_{host}, network_{network} {
  for (std::uint32_t count = world.dice.between(1, 3); count > 0; --count) {
    add(world.dice.percent(75) ? ~0ULL : world.dice.roll());
  }
  world.scatter(world.climate.worker_mishaps, [this] { suffer_mishap(); });
  world.scatter(world.climate.sick_spells, [this] {
    const Duration length = world_.dice.up_to(3s);
    world_.dice.among(sick_until_) = world_.now() + length;
  });
}

void Workers::add(std::bitset<handler_count> offers) {
  const bool cramped = world_.climate.cramped && !world_.climate.healed;
  Worker& worker = workers_.emplace_back(Worker{{}, offers, cramped ? world_.dice.between(1, 8) : ample_capacity});
  worker.party.on_command = [this, &worker](Value command) { receive(worker, command); };
  greet(worker);
}

void Workers::dismiss() {
  for (Worker& worker : workers_) worker.party.gone = true;
  webhook_.gone = true;
}

void Workers::greet(Worker& worker) {
  if (worker.party.gone) return;
  network_.send(worker.party, world_.request("hello", [&](MapWriter& fields) {
    Writer offers = fields.field("capacity", worker.capacity).key("handlers");
    offers.list(worker.offers.count());
    for (std::size_t handler = 0; handler < handler_count; ++handler) {
      if (worker.offers[handler]) offers.write(handlers.of(handler));
    }
    Writer holding = fields.key("holding");
    holding.list(worker.holding.size());
    for (const Job* job : worker.holding) holding.write(job->token);
  }));
  world_.timeline.after(500ms + world_.dice.up_to(1s), [this, &worker] { greet(worker); });
}

// Its connection breaks, or it drains for a while, or it dies and is replaced.
void Workers::suffer_mishap() {
  Dice& dice = world_.dice;
  Worker& worker = dice.among(workers_);
  const auto disconnect = [this, &worker] {
    if (worker.party.connection) host_.disconnect(*worker.party.connection);
  };
  if (worker.party.gone || dice.percent(30)) return disconnect();
  if (worker.capacity > 0 && dice.percent(20)) {
    const std::uint32_t capacity = std::exchange(worker.capacity, 0);
    return world_.timeline.after(dice.up_to(3s), [&worker, capacity] { worker.capacity = capacity; });
  }
  worker.party.gone = true;
  world_.timeline.after(dice.soon(1s), disconnect);
  world_.timeline.after(dice.soon(3s), [this, &worker] { add(worker.offers); });
}

// A participant's answer hangs on the key. A careless one's, and a compensation's, hangs on the sending instead.
Workers::Job Workers::decide(Value command) {
  const Climate& climate = world_.climate;
  Dice by_key = dice_for(command["key"]), by_token = dice_for(command["token"]);
  const bool stubborn = by_key.percent(climate.faults.stubborn) && command["attempt"].natural() < by_key.between(8, 90);
  const bool careless = by_key.percent(climate.careless);
  const bool refuses = command["phase"].text() == "action"
                           ? (careless ? by_token : by_key).percent(climate.refuse * (careless ? 2 : 1))
                           : by_token.percent(climate.refuse / 4) && !climate.healed;
  const bool sick = world_.now() < sick_until_.at(*handlers.find(text_of(command["handler"])));
  const bool errs = stubborn || sick || world_.dice.percent(climate.faults.err);

  Job job{std::string{text_of(command["token"])}, std::string{text_of(command["id"])}};
  job.status = errs ? Status::error : refuses ? Status::failed : Status::ok;
  job.output = by_token.percent(climate.oversize) ? nested_too_deep() : random_value(by_token.below(1'000'000));
  job.timeout = Duration{command["timeout_ms"].integer().value()};
  return job;
}

void Workers::receive(Worker& worker, Value command) {
  const Climate::Faults& faults = world_.climate.faults;
  Dice& dice = world_.dice;
  Job& job = jobs_.emplace_back(decide(command));
  // A repeat of a command runs again, unless the worker has promised never to begin it.
  const auto [first, is_first] = first_jobs_.try_emplace(job.token, &job);
  if (first->second->released) return;
  if (is_first && dice.percent(faults.release)) {
    job.released = true;
    return hold(worker, job, dice.soon(2s),
                [this, &worker, &job] { network_.send(worker.party, about(job, "release")); });
  }
  const Duration length =
      dice.percent(faults.dawdle) ? dice.up_to(std::min<Duration>(3 * job.timeout, 6s)) : dice.soon(60ms);
  if (length > job.timeout / 2 && dice.percent(40)) keep_extending(worker, job, world_.now() + length);
  hold(worker, job, length, [this, &worker, &job] { finish(worker, job); });
}

void Workers::hold(Worker& worker, const Job& job, Duration length, std::function<void()> then) {
  worker.holding.push_back(&job);
  world_.timeline.after(length, [&worker, &job, then = std::move(then)] {
    std::erase(worker.holding, &job);
    if (!worker.party.gone) then();
  });
}

void Workers::keep_extending(Worker& worker, const Job& job, Time until) {
  world_.timeline.after(job.timeout / 4 + world_.dice.up_to(job.timeout), [this, &worker, &job, until] {
    if (world_.now() > until || worker.party.gone) return;
    network_.send(worker.party, about(job, "extend"));
    keep_extending(worker, job, until);
  });
}

void Workers::finish(Worker& worker, const Job& job) {
  Dice& dice = world_.dice;
  if (!dice.percent(world_.climate.faults.defer)) return report(worker.party, job, job.status);
  report(worker.party, job, Status::pending);
  const Duration length = dice.soon(6s);
  if (dice.percent(30)) keep_extending(worker, job, world_.now() + length);
  // A notification would wait an hour for a deferred answer that never comes.
  const bool forgets = job.timeout < 30s && dice.percent(10);
  world_.timeline.after(length, [this, &job, forgets] {
    if (!forgets) report(webhook_, job, job.status);
  });
}

void Workers::report(Party& from, const Job& job, Status status) {
  Request& outcome = about(job, "outcome", status);
  &from == &webhook_ || world_.dice.percent(25) ? network_.insist(from, outcome) : network_.send(from, outcome);
}

// The orchestrator has no use for `id`; the host has.
Request& Workers::about(const Job& job, std::string_view op, std::optional<Status> status) {
  return world_.request(op, [&](MapWriter& fields) {
    fields.field("token", job.token).field("id", job.id);
    if (status) fields.field("status", saga::statuses.of(*status));
    if (status == Status::ok) fields.field("output", Value::trusted(job.output));
  });
}

}  // namespace skald::sim
