#include "orchestrator/api/forwarder.hpp"

#include <algorithm>

namespace skald::api {

void Forwarder::follow(const fleet::Roll& roll) {
  std::ranges::fill(routes_, nullptr);
  std::erase_if(links_, [&](const auto& link) { return !std::ranges::contains(roll, link.first, &fleet::Member::id); });
  for (const fleet::Member& member : roll) {
    if (member.id == settings_.orchestrator) continue;
    links_.try_emplace(member.id, member.endpoint, fleet::pass_for(member.id, settings_.secret), options_);
  }
  for (std::size_t partition = 0; const fleet::Member* owner : owners_in(roll, settings_.partitioning.count)) {
    const auto link = owner != nullptr && !owner->leaving ? links_.find(owner->id) : links_.end();
    routes_[partition++] = link != links_.end() ? &link->second : nullptr;
  }
}

bool Forwarder::forward(scheduler::Partition partition, scheduler::Request& request) {
  PeerLink* link = routes_[partition];
  if (link == nullptr || !link->up()) return false;
  link->forward(partition, request);
  return true;
}

void Forwarder::tend() {
  if (links_.empty()) return;
  const PeerLink::Clock::time_point now = PeerLink::Clock::now();
  due_ = PeerLink::Clock::time_point::max();
  for (auto& [id, link] : links_) due_ = std::min(due_, link.tend(now));
}

void Forwarder::flush() {
  for (auto& [id, link] : links_) link.flush();
}

std::vector<void*> Forwarder::sockets() const {
  std::vector<void*> sockets;
  for (const auto& [id, link] : links_) {
    if (link.socket() != nullptr) sockets.push_back(link.socket());
  }
  return sockets;
}

std::optional<Duration> Forwarder::patience() const {
  if (links_.empty()) return std::nullopt;
  return std::max(std::chrono::ceil<Duration>(due_ - PeerLink::Clock::now()), Duration{});
}

}  // namespace skald::api
