#include "tests/sim/host.hpp"

#include "tests/sim/reload.hpp"

namespace skald::sim {

using scheduler::Scheduler;

Host::Host(World& world)
    : world_{world},
      store_{world, [this](SlowStore::Input input) { post(std::move(input)); }},
      subscription_{world.request("subscribe", [](MapWriter&) {})} {
  restart();
}

Host::~Host() {
  for (const auto& connection : connections_) connection->forsake();
}

std::shared_ptr<Connection> Host::connect(Connection::Receiver receiver) {
  return connections_.emplace_back(std::make_shared<Connection>(world_.tap, ++connections_made_, std::move(receiver)));
}

void Host::disconnect(Connection& connection) {
  if (connection.severed()) return;
  connection.sever();
  world_.tap.note(fmt::format("connection #{} closes", connection.id()),
                  [id = connection.id()](Ledger& ledger) { ledger.closed(id); });
}

void Host::receive(const std::shared_ptr<Connection>& from, Request& request) {
  post([this, from, &request](Scheduler&) {
    if (from->severed()) return;
    awaiting_fetch_.contains(text_of(request.message()["id"])) ? receive(from, request) : hand_in(from, request);
  });
}

void Host::hand_in(const std::shared_ptr<Connection>& from, Request& request) {
  scheduler::Message message = scheduler::read_message(request.message());
  scheduler::Operation& operation = message.operation.value();
  if (auto* define = std::get_if<scheduler::op::Define>(&operation)) {
    const auto compiled = definition::compile(define->source);
    if (!compiled) throw Violation{"a good definition is refused: " + compiled.error().message};
    define->compiled = *compiled;
  }
  request.first_heard = std::min(request.first_heard, world_.now());
  if (carries_work_on(operation)) world_.tap.heard(from->id(), request);
  Tap::ReportNumber report = 0;
  std::shared_ptr<const void> storage;
  if (std::holds_alternative<scheduler::op::Report>(operation)) {
    report = world_.tap.number(from->id(), request);
    storage = watch(report, text_of(request.message()["id"]));
  }
  host_->handle({std::move(operation), {from, report, message.ref}, std::move(storage), request.message()});
}

// The scheduler lets go of a report's bytes when it has applied it. So that this tells the exact moment, nothing else
// about the saga is handed in behind a report that waits for a fetch.
std::shared_ptr<const void> Host::watch(Tap::ReportNumber report, std::string_view id) {
  awaiting_fetch_.insert(id);
  return {nullptr, [this, report, id](const void*) {
            awaiting_fetch_.erase(id);
            world_.tap.applied(report);
          }};
}

void Host::post(SlowStore::Input input) {
  inputs_.push_back(std::move(input));
  wake(Duration{world_.dice.below(3)});
}

// No two turns share a millisecond.
void Host::wake(Duration delay) {
  const Time at = std::max(world_.now() + delay, last_turn_ + 1ms);
  if (at >= next_turn_) return;
  next_turn_ = at;
  world_.timeline.after(at - world_.now(), [this, at] {
    if (next_turn_ == at) turn();
  });
}

void Host::turn() {
  next_turn_ = never;
  const Time now = last_turn_ = world_.now();
  const Duration lag = world_.dice.up_to(world_.climate.timer_lag);
  Scheduler& scheduler = *scheduler_;
  host_->begin_turn(now);
  scheduler.set_service(leased_ ? scheduler::Service::leased : scheduler::Service::lapsed);
  if (comparison_wanted_ && leased_ && scheduler.settled() && !host_->has_work()) {
    comparison_wanted_ = false;
    compare_reload(world_, scheduler, store_.contents());
  }
  for (const SlowStore::Input& input : std::exchange(inputs_, {})) {
    world_.tap.next_input();
    input(scheduler);
    if (world_.dice.percent(10)) {
      world_.tap.next_input();
      host_->dispatch();
    }
  }
  world_.tap.next_input();
  host_->expired(agenda_.take_due(now - lag, SIZE_MAX));
  host_->end_turn();
  world_.tap.end_turn(store_.last_batch());

  if (host_->has_work()) wake(1ms);
  if (agenda_.next() != never) wake(agenda_.next() + lag - now);
  if (!scheduler.settled() && std::exchange(doomed_, false)) {
    in_this_life(world_.dice.up_to(2 * world_.climate.store_latency), [this] { crash(); });
  }
}

void Host::in_this_life(Duration delay, std::function<void()> event) {
  world_.timeline.after(delay, [this, life = life_, event = std::move(event)] {
    if (life == life_) event();
  });
}

void Host::crash() {
  if (!up()) return;
  for (const auto& connection : connections_) connection->sever();
  // What the scheduler still says reaches nobody, but it tells the tap what has counted, and with what result.
  world_.tap.next_input();
  world_.tap.begin_crash(store_.cut_off(*scheduler_));
  store_.play_out(*scheduler_);
  for (const auto& connection : std::exchange(connections_, {})) connection->forsake();
  host_.reset();
  inputs_.clear();
  agenda_ = {};
  next_turn_ = never;
  ++life_;
  world_.tap.end_crash();
  world_.timeline.after(1ms + world_.dice.soon(3s), [this] { restart(); });
}

void Host::restart() {
  leased_ = true;
  in_outage_ = false;
  scheduler::Timers& timers = *this;
  host_.emplace(timers, scheduler::Settings{.policies = world_.climate.policies, .orchestrator = life_});
  host_->begin_turn(world_.now());
  scheduler_ = &host_->adopt(0, store_, store_.take_over());
  world_.tap.note("the orchestrator serves", [](Ledger& ledger) { ledger.restarted(); });
  receive(connect([](Value) {}), subscription_);
  if (world_.dice.percent(world_.climate.faults.relapse)) {
    const Duration resent = world_.dice.percent(70) ? claim_window : 0ms;
    in_this_life(resent + world_.dice.soon(500ms), [this] { crash(); });
  }
  turn();
}

void Host::suffer_outage() {
  if (!up() || std::exchange(in_outage_, true)) return;
  const auto stall = [this](bool stalled) {
    store_.stall(stalled);
    world_.tap.note(stalled ? "the store stalls" : "the store is back", [stalled](Ledger& ledger) {
      ledger.store_stalled(stalled);
      ledger.lease_held(true);
    });
  };
  stall(true);
  const Duration length = 2ms + world_.dice.soon(8s);
  in_this_life(world_.dice.up_to(length - 1ms), [this] {
    leased_ = false;
    world_.sights.add(Sight::lease_lapsed);
    world_.tap.note("the lease lapses", [](Ledger& ledger) { ledger.lease_held(false); });
  });
  in_this_life(length, [this, stall] {
    if (world_.dice.percent(30)) return crash();
    stall(false);
    leased_ = true;
    in_outage_ = false;
    wake(0ms);
  });
}

void Host::close_down() {
  for (const auto& connection : connections_) disconnect(*connection);
  world_.timeline.run_for(lost_worker_notice);
  check(scheduler_->sagas_in_memory() == 0, "finished sagas leave memory");
  check(agenda_.next() == never, "no timer outlives its purpose");
  check(scheduler_->settled() && !host_->has_work(), "an orchestrator with nothing to do is idle");
  check(std::ranges::all_of(connections_, &Connection::square), "every request is answered");
  check(store_.contents().log_bytes() == 0, "the log is trimmed once no saga needs it");
}

}  // namespace skald::sim
