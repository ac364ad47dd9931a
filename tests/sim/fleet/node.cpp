// A node's turns and mishaps.
#include "tests/sim/fleet/node.hpp"

#include <algorithm>

namespace skald::sim::several {

Node::Node(World& world, Cluster& cluster, std::uint64_t id)
    : world_{world}, cluster_{cluster}, self_{id, fmt::format("O{}", id), world.now()} {
  scheduler::Settings settings = world.weather.settings;
  settings.orchestrator = id;
  settings.endpoint = name();
  scheduler::Timers& timers = *this;
  host_.emplace(timers, std::move(settings), static_cast<fleet::Courier*>(this));
  read({self_});
  assigned_.assign(assigned_.size(), nullptr);  // Not before it has seen the real roll.
  world.timeline.after(0ms, [this] { beat(); });
}

std::shared_ptr<Wire> Node::connect(Wire::End near) {
  const auto on_message = [this](const std::shared_ptr<Wire>& wire, Value message) {
    post([this, wire, bytes = std::make_shared<const std::string>(message.bytes())] { receive(wire, bytes); });
  };
  return wires_.emplace_back(std::make_shared<Wire>(world_, std::move(near), Wire::End{name(), on_message}));
}

void Node::post(std::function<void()> input) {
  if (!alive()) return;
  inputs_.push_back(std::move(input));
  wake(Duration{world_.dice.below(2)});
}

void Node::wake(Duration delay) {
  const Time at = std::max(world_.now() + std::max(delay, 0ms), frozen_until_);
  if (at >= next_turn_) return;
  next_turn_ = at;
  world_.timeline.after(at - world_.now(), [this, at] {
    if (next_turn_ == at && alive()) turn();
  });
}

void Node::turn() {
  next_turn_ = never;
  if (!responsive()) return wake(0ms);
  const Time now = world_.now();
  ++turns_;
  turns_without_rest_ = inputs_.empty() ? turns_without_rest_ + 1 : 0;
  check(turns_without_rest_ < 1'000, "an orchestrator rests when nothing comes");
  host_->begin_turn(now);
  advance_tenures();
  host_->admit_waiting();
  for (const auto& input : std::exchange(inputs_, {})) input();
  host_->expired(agenda_.take_due(now, SIZE_MAX));
  host_->end_turn();

  if (self_.leaving && (now >= stop_by_ || (tenures_.empty() && host_->quiet()))) {
    if (now >= cut_off_until_) cluster_.strike_off(self_.id);
    return crash();
  }
  const auto changes_hands = [](const auto& entry) { return entry.second->over() || entry.second->draining_since; };
  if (host_->has_work()) wake(0ms);
  if (std::ranges::any_of(tenures_, changes_hands)) wake(world_.dice.up_to(20ms) + 1ms);
  if (agenda_.next() != never) wake(agenda_.next() - now);
}

void Node::receive(const std::shared_ptr<Wire>& from, const std::shared_ptr<const std::string>& bytes) {
  const Value value = Value::trusted(*bytes);
  scheduler::Message message = scheduler::read_message(value);
  scheduler::Request request{std::move(message.operation.value()), {from, 0, message.ref}, bytes, value};
  if (self_.leaving && !carries_work_on(request.operation))
    return request.caller.refuse({Code::unavailable, "stopping"});
  const bool defines = std::holds_alternative<scheduler::op::Define>(request.operation);
  defines ? compile(std::move(request)) : host_->handle(std::move(request));
}

void Node::compile(scheduler::Request&& define) {
  const auto job = compiling_.insert(compiling_.end(), std::move(define));
  world_.timeline.after(world_.dice.soon(50ms), [this, job] {
    post([this, job] {
      auto& operation = std::get<scheduler::op::Define>(job->operation);
      operation.compiled = definition::compile(operation.source).value();
      host_->handle(std::move(*job));
      compiling_.erase(job);
    });
  });
}

void Node::crash() {
  if (!alive()) return;
  for (const auto& wire : wires_) wire->sever();
  for (const auto& [partition, tenure] : tenures_) tenure->abandon();
  links_.clear();
  compiling_.clear();
  host_.reset();
  tenures_.clear();
  inputs_.clear();
}

void Node::stop() {
  post([this] {
    self_.leaving = true;
    stop_by_ = std::min(stop_by_, world_.now() + 3s);
    host_->leave();
    read(roll_);
  });
}

void Node::freeze(Duration length) { frozen_until_ = std::max(frozen_until_, world_.now() + length); }

void Node::seize(Partition partition) {
  post([this, partition] {
    if (tenures_.contains(partition)) return;
    world_.deluded_until = world_.now() + lease;
    take(partition);
  });
}

void Node::break_a_link() {
  if (!links_.empty()) std::next(links_.begin(), world_.dice.below(links_.size()))->second.wire().sever();
}

void Node::break_a_connection() {
  if (!wires_.empty()) world_.dice.among(wires_)->sever();
}

bool Node::empty() const {
  return std::ranges::all_of(wires_, &Wire::square) && (!alive() || (host_->sagas_in_memory() == 0 && host_->quiet()));
}

Cluster::Cluster(World& world) : shards(world.weather.settings.partitioning.count), world_{world} {
  for (Partition partition = 0; Shard& shard : shards) shard.partition = partition++;
  while (nodes.size() < world.weather.orchestrators) launch();
}

Node* Cluster::any() {
  std::vector<Node*> alive;
  for (Node& node : nodes) {
    if (node.alive()) alive.push_back(&node);
  }
  return alive.empty() ? nullptr : world_.dice.among(alive);
}

fleet::Roll Cluster::roll() const {
  fleet::Roll roll;
  for (const auto& [id, entry] : roll_) {
    if (world_.now() < entry.second) roll.push_back(entry.first);
  }
  return roll;
}

}  // namespace skald::sim::several
