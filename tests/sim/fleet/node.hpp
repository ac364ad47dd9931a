// One orchestrator process: the real fleet::Host, in a simulated Orchestrator, Tenures and Forwarder.
#pragma once

#include <deque>
#include <list>

#include "orchestrator/fleet/host.hpp"
#include "orchestrator/fleet/roll.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "tests/sim/fleet/link.hpp"
#include "tests/sim/fleet/tenure.hpp"

namespace skald::sim::several {

class Cluster;

class Node final : private fleet::Courier, private scheduler::Timers {
 public:
  Node(World& world, Cluster& cluster, std::uint64_t id);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { crash(); }

  [[nodiscard]] const std::string& name() const { return self_.endpoint; }
  [[nodiscard]] bool alive() const { return host_.has_value(); }
  [[nodiscard]] bool staying() const { return alive() && !self_.leaving; }
  [[nodiscard]] bool responsive() const { return alive() && world_.now() >= frozen_until_; }
  std::shared_ptr<Wire> connect(Wire::End near);

  void crash();
  void stop();
  void freeze(Duration length);
  void cut_off_from_redis(Duration length) { cut_off_until_ = std::max(cut_off_until_, world_.now() + length); }
  // Takes a partition whatever its lease says.
  void seize(Partition partition);
  void break_a_link();
  void break_a_connection();

  // It holds no saga and no request.
  [[nodiscard]] bool empty() const;
  [[nodiscard]] std::uint64_t turns() const { return turns_; }

 private:
  // node.cpp
  void post(std::function<void()> input);
  void wake(Duration delay);
  void turn();
  void receive(const std::shared_ptr<Wire>& from, const std::shared_ptr<const std::string>& bytes);
  void compile(scheduler::Request&& define) override;
  void follow(std::span<const scheduler::TimerOrder> orders) override { agenda_.follow(orders); }

  // node_peers.cpp
  void beat();
  void read(fleet::Roll roll);
  void dial(std::uint64_t id);
  bool forward(Partition partition, scheduler::Request& request) override;
  void take(Partition partition);
  void advance_tenures();
  void advance(Partition partition, Tenure& tenure);

  World& world_;
  Cluster& cluster_;
  fleet::Member self_;
  fleet::Member declared_;
  fleet::Roll roll_;
  std::vector<const fleet::Member*> owners_, assigned_;  // In roll_.
  Time frozen_until_, cut_off_until_, roll_arrives_at_;
  Time stop_by_ = never;

  scheduler::Agenda agenda_;
  std::vector<std::function<void()>> inputs_;
  Time next_turn_ = never;
  std::uint64_t turns_ = 0;
  std::uint32_t turns_without_rest_ = 0;

  std::vector<std::shared_ptr<Wire>> wires_;
  std::optional<fleet::Host> host_;
  std::list<scheduler::Request> compiling_;
  std::map<std::uint64_t, Link> links_;
  std::map<Partition, std::shared_ptr<Tenure>> tenures_;
};

// The orchestrators, dead or alive, and their Redis.
class Cluster {
 public:
  explicit Cluster(World& world);

  void launch() { nodes.emplace_back(world_, *this, nodes.size() + 1); }
  Node& node(std::uint64_t id) { return nodes.at(id - 1); }
  // Null if none is alive.
  Node* any();

  void declare(const fleet::Member& member) { roll_[member.id] = {member, world_.now() + lease}; }
  void strike_off(std::uint64_t id) { roll_.erase(id); }
  [[nodiscard]] fleet::Roll roll() const;

  std::vector<Shard> shards;
  std::deque<Node> nodes;

 private:
  World& world_;
  std::map<std::uint64_t, std::pair<fleet::Member, Time>> roll_;  // With the end of each entry.
};

}  // namespace skald::sim::several
