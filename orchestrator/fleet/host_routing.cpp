// Which partitions a request is for, and how it gets there.
#include "orchestrator/fleet/host.hpp"

namespace skald::fleet {

using scheduler::first_partition;

void Host::handle(Request&& request) {
  const auto receive_or_route = [&](auto& operation) {
    if constexpr (requires { this->receive(operation, request); }) {
      receive(operation, request);
    } else if constexpr (requires { operation.id; }) {
      route(partitioning_.of(operation.id), std::move(request));
    } else {
      route(first_partition, std::move(request));
    }
  };
  std::visit(receive_or_route, request.operation);
}

void Host::route(Partition partition, Request&& request) {
  if (request.passage) partition = request.passage->to;
  if (!anteroom_.has_line_for(partition, request) && deliver(partition, request)) return;
  // It asks whether requests are served now.
  if (std::holds_alternative<scheduler::op::Ping>(request.operation)) {
    return request.caller.refuse(Anteroom::no_owner(partition));
  }
  anteroom_.add(partition, std::move(request), now_);
}

bool Host::deliver(Partition partition, Request& request) {
  if (Scheduler* scheduler = serving(partition)) {
    serve(*scheduler, std::move(request));
    return true;
  }
  // Outcomes that we are still storing must not be covered by the next owner's receipt.
  const Scheduler* leaving = schedulers_[partition].get();
  if (leaving != nullptr && !leaving->drained() && std::holds_alternative<scheduler::op::Report>(request.operation)) {
    return false;
  }
  return courier_ != nullptr && !far_travelled(request) && courier_->forward(partition, request);
}

void Host::serve(Scheduler& scheduler, Request&& request) {
  if (partitioning_.several()) {
    if (std::holds_alternative<scheduler::op::Permits>(request.operation)) {
      if (scheduler.service() != Service::leased) return request.caller.refuse(Anteroom::no_owner(first_partition));
      if (!warden_) warden_.emplace(commons_.settings.policies, now_);
      return warden_->serve(std::move(request), now_);
    }
    if (auto* stats = std::get_if<scheduler::op::Stats>(&request.operation); stats != nullptr && !stats->local) {
      const auto speaks = [](const Scheduler* owned) { return owned->service() != Service::leaving; };
      stats->with_commons = &scheduler == *std::ranges::find_if(owned_, speaks);
    }
    if (const auto* define = std::get_if<scheduler::op::Define>(&request.operation);
        define != nullptr && !define->version) {
      return scheduler.handle(herald_.intercept(std::move(request)));
    }
    if (std::holds_alternative<scheduler::op::List>(request.operation)) {
      return scheduler.handle(within_its_share(std::move(request)));
    }
  }
  scheduler.handle(std::move(request));
}

void Host::scatter(Request&& request, bool local, Merge merge) {
  if (request.passage || (!partitioning_.several() && !local)) return route(first_partition, std::move(request));
  std::vector<Partition> partitions;
  for (Partition partition = 0; partition < partitioning_.count; ++partition) {
    if (!local || serving(partition) != nullptr) partitions.push_back(partition);
  }
  std::vector<Caller> callers = split(std::move(request.caller), partitions.size(), std::move(merge));
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    Request part = request.on_behalf_of(std::move(callers[index]));
    part.passage = {partitions[index]};
    route(partitions[index], std::move(part));
  }
}

void Host::receive(const scheduler::op::Relay& /*relay*/, Request& request) {
  if (courier_ == nullptr) return request.caller.refuse({Code::forbidden, "these sagas run without an orchestrator"});
  std::optional<Request> inner = unwrap(std::move(request), commons_.settings);
  if (!inner) return;
  const bool defines = std::holds_alternative<scheduler::op::Define>(inner->operation);
  defines ? courier_->compile(std::move(*inner)) : handle(std::move(*inner));
}

void Host::receive(const scheduler::op::Ping& /*ping*/, Request& request) {
  scatter(std::move(request), false, merge_pings);
}

void Host::receive(scheduler::op::Start& start, Request& request) {
  if (start.id.empty()) {
    const scheduler::Settings& settings = commons_.settings;
    const auto with_id = std::make_shared<std::pair<std::string, std::shared_ptr<const void>>>(
        scheduler::make_id(settings.secret, settings.orchestrator, ++ids_made_), std::move(request.storage));
    start.id = with_id->first;
    request.storage = with_id;
  }
  route(partitioning_.of(start.id), std::move(request));
}

void Host::receive(const scheduler::op::List& /*list*/, Request& request) {
  if (request.passage || !partitioning_.several()) return route(first_partition, std::move(request));
  list_across(partitioning_.count, std::move(request), errands_);
}

void Host::receive(scheduler::op::Subscribe& subscribe, Request& request) {
  Result<std::shared_ptr<scheduler::Peer>> subscriber = subscribers_.add(request.caller, subscribe.id);
  if (!subscriber) return request.caller.refuse(subscriber.error());
  subscribe.subscriber = std::move(*subscriber);
  if (!subscribe.id.empty()) return route(partitioning_.of(subscribe.id), std::move(request));
  Merge merge = Subscribers::renew(subscribe.subscriber);
  scatter(std::move(request), subscribe.local, std::move(merge));
}

void Host::receive(const scheduler::op::Unsubscribe& /*unsubscribe*/, Request& request) {
  subscribers_.remove(request.caller);
  request.caller.confirm();
}

void Host::receive(scheduler::op::Stats& stats, Request& request) {
  if (!stats.local) return scatter(std::move(request), false, merge_stats);
  // We may own no partition that could speak for us.
  stats.with_commons = false;
  std::string own;
  MapWriter fields{own};
  commons_.write_stats(fields.field("at", now_.time_since_epoch().count()));
  scatter(std::move(request), true, [own](std::span<const Value> replies, MapWriter& merged) {
    std::vector<Value> parts{replies.begin(), replies.end()};
    parts.push_back(Value::trusted(own));
    merge_stats(parts, merged);
  });
}

void Host::receive(const scheduler::op::Troubles& /*troubles*/, Request& request) {
  scatter(std::move(request), false, merge_troubles);
}

void Host::receive(const scheduler::op::Health& /*health*/, Request& request) {
  request.caller.refuse({Code::bad_request, "these sagas run without an orchestrator, which `health` is about"});
}

}  // namespace skald::fleet
