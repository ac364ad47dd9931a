#include "events/sagas.hpp"

#include <algorithm>

#include "events/registry.hpp"
#include "events/transaction.hpp"

namespace skald::events {

void record_link(const Session& session, const SagaLink& link) {
  Transaction transaction{session.keys};
  transaction.call("HSET", session.keys.sagas, link.subscriber(), encode(link));
  transaction.commit(session);
}

std::vector<SagaLink> saga_links(const Session& session) {
  const redis::Reply stored = session.ask("HVALS", session.keys.sagas);
  std::vector<SagaLink> links;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    const Data link{stored[index].text(), "a saga's link"};
    if (link["format"].as<std::uint32_t>() == SagaLink{}.format) links.push_back(link.as<SagaLink>());
  }
  std::ranges::sort(links, {}, &SagaLink::saga);
  return links;
}

Result<> retire_with_link(const Session& session, std::string_view subscriber) {
  Result<> retired = retire(session, subscriber);
  if (!retired && retired.error().code != Code::not_found) return retired;
  Transaction transaction{session.keys};
  transaction.expect("1", "HDEL", session.keys.sagas, subscriber);
  return transaction.commit(session) ? Result<>{} : retired;
}

}  // namespace skald::events
