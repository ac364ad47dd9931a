#include "orchestrator/orchestrator.hpp"

#include <array>

#include "common/log.hpp"
#include "common/random.hpp"
#include "common/text.hpp"
#include "orchestrator/api/listen_address.hpp"

namespace skald {
namespace {

using namespace std::chrono_literals;

// A turn ends after this many, so that commits and commands keep flowing while more requests wait.
constexpr std::size_t requests_per_turn = 512;

}  // namespace

Orchestrator::Orchestrator(Options options, const StopSignals& signals)
    : options_{std::move(options)},
      signals_{signals},
      router_{options_.router},
      compiler_{wakeup_, [this](scheduler::Request&& request) { handle(std::move(request)); }},
      startup_{std::move(options_.definitions)},
      self_{random_number(), options_.advertise.value_or(api::reachable_form(router_.endpoint())), wall_clock()} {
  options_.scheduler.orchestrator = self_.id;
  options_.scheduler.endpoint = self_.endpoint;
  if (options_.data) {
    private_redis_.emplace(*options_.data, options_.store.durability, options_.scheduler.memory);
    options_.store.address = private_redis_->address();
  }
  options_.http.bus = {options_.store.address, options_.store.durability, options_.store.name_space};
  if (options_.http.address || options_.http.collector) http_.emplace(options_.http, bridge_);
  roster_.emplace(options_.store, options_.partitions, self_, wakeup_);
}

void Orchestrator::run() {
  while (step()) continue;
  hand_over();
}

bool Orchestrator::step() {
  const unsigned readable =
      router_.wait(receiving(), std::array{wakeup_.descriptor(), signals_.descriptor()}, patience(),
                   forwarder_ ? forwarder_->sockets() : std::vector<void*>{}, &spinner_);
  if ((readable & 1U) != 0) wakeup_.clear();
  if ((readable & 2U) != 0 && signals_.take()) return false;
  turn();
  router_.flush();
  bridge_.flush();
  return true;
}

std::optional<Duration> Orchestrator::patience() const {
  if ((host_ && host_->has_work()) || (receiving() && bridge_.has_next())) return 0ms;
  if (!host_) return std::nullopt;
  if (!started_) return Startup::pace;
  // While requests are held back, we must notice the lease running out, and then refuse them instead.
  if (stopping_ || !receiving() || tenures_->unsettled()) return std::min(20ms, forwarder_->patience().value_or(20ms));
  return forwarder_->patience();
}

void Orchestrator::turn() {
  for (store::Roster::Event& event : roster_->take_events()) {
    std::visit([this](auto& happened) { this->on(happened); }, event);
  }
  bridge_.collect();
  if (host_) {
    host_->begin_turn(wall_clock());
    forwarder_->tend();
    if (tenures_->turn()) bridge_.greet_new_scheduler(compiler_);
    host_->admit_waiting();
    if (!started_ && !stopping_ && startup_.advance(*host_, wall_clock())) announce();
    // What a commit has released leaves now, so that workers and clients are busy with it while we read requests.
    host_->dispatch();
    router_.flush();
  }
  compiler_.resume();
  receive();
  if (!host_) return;
  host_->expired(supervisor_.take_expired());
  host_->end_turn();
  forwarder_->flush();
}

// The transports take turns, so that neither can shut the other out.
void Orchestrator::receive() {
  bool from_router = true;
  std::size_t count = 0;
  while (count < requests_per_turn && receiving() && (from_router || bridge_.has_next())) {
    if (bridge_.has_next()) {
      bridge_.pass_next(compiler_);
      ++count;
    }
    from_router = from_router && router_.has_next();
    if (!from_router) continue;
    if (auto arrival = router_.take()) compiler_.pass(arrival->from, std::move(arrival->request));
    ++count;
  }
  spinner_.note_load(count);
}

void Orchestrator::handle(scheduler::Request&& request) {
  if (std::holds_alternative<scheduler::op::Health>(request.operation)) return report_health(request.caller);
  if (started_ && !stopping_) return host_->handle(std::move(request));
  const auto* subscribe = std::get_if<scheduler::op::Subscribe>(&request.operation);
  const bool urgent =
      carries_work_on(request.operation) || request.passage || (subscribe != nullptr && subscribe->local);
  if (host_ && urgent) return host_->handle(std::move(request));
  request.caller.refuse(
      {Code::unavailable, fmt::format("the orchestrator is {}; send it again", stopping_ ? "stopping" : "starting")});
}

// It gets a line of its own, since the orchestrator that relayed it holds its client's later requests.
void Orchestrator::compile(scheduler::Request&& define) {
  const api::Compiler::Origin line = define.message.bytes().data();
  compiler_.pass(line, std::move(define));
}

void Orchestrator::report_health(scheduler::Caller& caller) const {
  const store::Settings& store = options_.store;
  const scheduler::Partition partitions = options_.scheduler.partitioning.count;
  const auto others_serve_the_rest = [&] {
    return roster_->in_touch_for() > 0s && !std::ranges::contains(owners_in(roll_, partitions), nullptr);
  };
  const bool serving = started_ && !stopping_ && !tenures_->any_lapsed() &&
                       (tenures_->self().owned.size() == partitions || others_serve_the_rest());
  std::string reply;
  MapWriter fields = caller.begin_reply(reply);
  fields.field("serving", serving).field("release", SKALD_VERSION).field("endpoint", self_.endpoint);
  fields.field("started_at", self_.joined_at.time_since_epoch().count()).field("namespace", store.name_space);
  fields.field("durability", store::durabilities.of(store.durability)).field("retention_ms", store.retention.count());
  write_roll(fields.field("partitions", partitions).key("orchestrators"), roll_, partitions);
  MapWriter redis{fields.key("redis")};
  const store::Condition* condition = tenures_ ? tenures_->condition() : nullptr;
  (condition != nullptr ? *condition : roster_->condition()).write(redis.field("name", printable(store.shown_as)));
  caller.send(Value::trusted(reply));
}

void Orchestrator::announce() {
  started_ = true;
  tenures_->proven();
  const store::Settings& store = options_.store;
  const std::string also = options_.http.address ? " and " + http_->url() : "";
  log::info("listening on {}{}; namespace {} in {}; durability {}: {}; {} unfinished sagas", router_.endpoint(), also,
            store.name_space, store.shown_as, store::durabilities.of(store.durability), promise_of(store.durability),
            host_->sagas_in_memory());
}

// Nothing would be lost without this; but callers get their replies, and a successor need not wait for the leases.
void Orchestrator::hand_over() {
  log::info("stopping");
  stopping_ = true;
  if (!host_) return;
  const auto step_until = [this](Duration longest, auto done) {
    const auto give_up = std::chrono::steady_clock::now() + longest;
    while (!done() && std::chrono::steady_clock::now() < give_up) {
      if (!step()) return false;
    }
    return true;
  };
  tenures_->leave();
  // The outcomes that come meanwhile are passed on to the successors.
  const auto nothing_to_pass_on = [this] { return roll_.size() <= 1 || host_->quiet(); };
  if (!step_until(2s, [this] { return tenures_->all_handed_over(); }) || !step_until(1s, nothing_to_pass_on)) return;
  roster_->leave();
  step_until(200ms, [this] { return left_; });
}

void Orchestrator::on(store::Charter& charter) {
  options_.scheduler.partitioning = {static_cast<scheduler::Partition>(charter.partitions)};
  options_.scheduler.secret = charter.secret_bytes();
  host_.emplace(supervisor_, options_.scheduler, static_cast<fleet::Courier*>(this));
  forwarder_.emplace(options_.scheduler, router_.peer_options());
  tenures_.emplace(options_.store, std::move(charter), self_, *roster_, *host_, wakeup_);
}

void Orchestrator::on(fleet::Roll& roll) {
  if (roll.size() != std::max<std::size_t>(roll_.size(), 1))
    log::info("orchestrators in the namespace: {}", roll.size());
  roll_ = std::move(roll);
  std::vector<std::string> endpoints;
  for (const fleet::Member& member : roll_) {
    if (!member.leaving && !std::ranges::contains(endpoints, member.endpoint)) endpoints.push_back(member.endpoint);
  }
  host_->set_orchestrators(std::move(endpoints));
  forwarder_->follow(roll_);
  tenures_->follow(roll_);
}

}  // namespace skald
