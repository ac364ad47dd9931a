#include "events/network.hpp"

#include <algorithm>
#include <set>

#include "events/registry.hpp"
#include "events/sagas.hpp"

namespace skald::events {
namespace {

class Weaver {
 public:
  Weaver(const Registry& registry, const std::vector<SagaLink>& links) {
    add_subscribers(registry, links);
    for (const SagaLink& link : links) add(link);
    const auto watches = registry.watches();
    for (const auto& [first, watch] : watches) add(*watch);
    for (const auto& [first, watch] : watches) {
      for (const std::string& type : watch->final) network.nodes[event(type)].kind = Kind::final;
    }
  }

  Network network;

 private:
  using Kind = Network::Kind;

  void add_subscribers(const Registry& registry, const std::vector<SagaLink>& links) {
    std::map<std::pair<std::string, std::string>, std::set<std::string>> emitted;  // By subscriber and type.
    for (const Version& version : registry.versions) {
      const std::string& subscriber = version.declaration.subscriber;
      if (std::ranges::contains(links, subscriber, &SagaLink::subscriber)) continue;
      for (const Subscription& wanted : version.declaration.subscriptions) {
        emitted[{subscriber, wanted.type}].insert(wanted.emits.begin(), wanted.emits.end());
      }
    }
    for (const auto& [handler, types] : emitted) {
      const std::size_t place = node(Kind::subscriber, handler.first);
      network.edges.push_back({event(handler.second), place});
      for (const std::string& type : types) publish(place, type);
    }
  }

  void add(const SagaLink& link) {
    const std::size_t place = node(Kind::saga, link.saga);
    for (const std::string& type : link.started_by) network.edges.push_back({event(type), place, "starts"});
    for (const auto& [type, signal] : link.signals) network.edges.push_back({event(type), place, "signals " + signal});
    for (const std::string& type : link.publishes) publish(place, type);
  }

  void add(const Watch& watch) {
    const std::size_t first = event(watch.first);
    if (watch.timeout.empty()) return;
    Network::Edge& edge = publish(first, watch.timeout);
    edge.label = "after " + format_duration(Duration{watch.limit_ms});
    edge.timeout = true;
  }

  Network::Edge& publish(std::size_t from, const std::string& type) {
    const std::size_t place = event(type);
    network.nodes[place].kind = Kind::event;
    return network.edges.emplace_back(Network::Edge{from, place});
  }

  std::size_t event(const std::string& type) {
    const auto [known, fresh] = events_.try_emplace(type, network.nodes.size());
    return fresh ? node(Kind::outside, type) : known->second;
  }

  std::size_t node(Kind kind, const std::string& name) {
    network.nodes.push_back({kind, name});
    return network.nodes.size() - 1;
  }

  std::map<std::string, std::size_t> events_;
};

}  // namespace

Network Network::read(const Session& session) { return Weaver{Registry::read(session), saga_links(session)}.network; }

}  // namespace skald::events
