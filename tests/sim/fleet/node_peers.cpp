// What a node knows of the others, and how partitions pass between them.
#include <algorithm>

#include "tests/sim/fleet/node.hpp"

namespace skald::sim::several {

void Node::beat() {
  if (!alive()) return;
  world_.timeline.after(20ms + world_.dice.up_to(200ms), [this] { beat(); });
  if (!responsive()) return;
  wake(0ms);
  if (world_.now() < cut_off_until_) return;
  for (const auto& [partition, tenure] : tenures_) tenure->renew();
  cluster_.declare(self_);
  roll_arrives_at_ = std::max(roll_arrives_at_, world_.now() + world_.dice.up_to(world_.weather.staleness));
  world_.timeline.after(roll_arrives_at_ - world_.now(),
                        [this, roll = cluster_.roll()] { post([this, roll] { read(roll); }); });
}

void Node::read(fleet::Roll roll) {
  roll_ = std::move(roll);
  const Partition count = world_.weather.settings.partitioning.count;
  std::vector<std::string> endpoints;
  for (fleet::Member& member : roll_) {
    member.id == self_.id ? void(member = self_) : dial(member.id);
    if (!member.leaving) endpoints.push_back(member.endpoint);
  }
  std::erase_if(links_,
                [&](const auto& link) { return !std::ranges::contains(roll_, link.first, &fleet::Member::id); });
  host_->set_orchestrators(std::move(endpoints));
  owners_ = owners_in(roll_, count);
  assigned_ = assignment_for(roll_, count);
}

void Node::dial(std::uint64_t id) {
  Node& other = cluster_.node(id);
  const auto link = links_.find(id);
  if (link != links_.end() && link->second.wire().severed()) links_.erase(link);
  if (links_.contains(id) || !other.responsive()) return;
  const auto on_message = [this, id](const std::shared_ptr<Wire>& wire, Value message) {
    post([this, id, wire, bytes = std::string{message.bytes()}] {
      const auto found = links_.find(id);
      if (found != links_.end() && &found->second.wire() == wire.get()) found->second.read(Value::trusted(bytes));
    });
  };
  links_.try_emplace(id, other.connect({name(), on_message, [this] { world_.sights.add(Sight::link_broken); }}),
                     fleet::pass_for(id, world_.weather.settings.secret));
}

bool Node::forward(Partition partition, scheduler::Request& request) {
  const fleet::Member* owner = owners_[partition];
  const auto link = owner != nullptr && !owner->leaving ? links_.find(owner->id) : links_.end();
  if (link == links_.end()) return false;
  world_.sights.add(request.passage && request.passage->hops > 0 ? Sight::relayed_twice : Sight::relayed);
  link->second.forward(partition, request);
  return true;
}

void Node::take(Partition partition) {
  const Tenure::Owner owner{[this](std::function<void()> input) { post(std::move(input)); },
                            [this] { return std::max(cut_off_until_, frozen_until_); }};
  Tenure& tenure = *(tenures_[partition] = std::make_shared<Tenure>(world_, cluster_.shards[partition], owner));
  scheduler::Recovered recovered = tenure.take_over();
  world_.note(name(), fmt::format("*** takes partition {} in epoch {}", partition, recovered.epoch));
  self_.owned[partition] = recovered.epoch;
  tenure.scheduler = &host_->adopt(partition, tenure, std::move(recovered));
}

void Node::advance_tenures() {
  const bool in_touch = world_.now() >= cut_off_until_;
  for (const Shard& shard : cluster_.shards) {
    const fleet::Member* assigned = assigned_[shard.partition];
    if (const auto found = tenures_.find(shard.partition); found != tenures_.end()) {
      advance(shard.partition, *std::shared_ptr{found->second});
    } else if (in_touch && assigned != nullptr && assigned->id == self_.id && world_.now() >= shard.leased_until) {
      take(shard.partition);
    }
  }
  if (in_touch && self_ != declared_) cluster_.declare(declared_ = self_);
}

void Node::advance(Partition partition, Tenure& tenure) {
  using scheduler::Service;
  const auto is_another = [&](const fleet::Member* member) { return member != nullptr && member->id != self_.id; };
  if (tenure.over() || (!tenure.leased() && is_another(owners_[partition]))) {
    world_.note(name(), fmt::format("*** drops partition {}", partition));
    self_.owned.erase(partition);
    tenure.abandon();
    host_->drop(partition);
    tenures_.erase(partition);
    return;
  }
  if (tenure.leased() && !tenure.draining_since && (self_.leaving || is_another(assigned_[partition]))) {
    self_.owned.erase(partition);
    tenure.draining_since = world_.now();
  }
  if (tenure.draining_since && (tenure.scheduler->drained() || world_.now() > *tenure.draining_since + 100ms)) {
    tenure.hand_over();
  }
  const Service service = tenure.draining_since ? Service::leaving
                          : tenure.leased()     ? Service::leased
                                                : Service::lapsed;
  if (service == Service::lapsed && tenure.scheduler->service() != service) world_.sights.add(Sight::lease_lapsed);
  tenure.scheduler->set_service(service);
}

}  // namespace skald::sim::several
