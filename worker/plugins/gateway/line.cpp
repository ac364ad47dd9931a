#include "worker/plugins/gateway/line.hpp"

#include "common/text.hpp"

namespace skald::gateway {

std::string receipt_of(const events::Session& session, std::string_view key) {
  return session.keys.receipts + std::string{key};
}

void mark_done(events::Transaction& transaction, const std::string& receipt, Duration memory) {
  transaction.call("SET", receipt, done, "PX", memory.count());
}

Result<> check_bus(const events::Session& session, const events::SagaLink& link) {
  const bool subscribes = !link.started_by.empty() || !link.signals.empty();
  const std::string sign = subscribes ? session.keys.versions(link.subscriber()) : session.keys.declarations;
  if (session.ask("EXISTS", sign).number() == 1) return {};
  return refuse(Code::unavailable, "{} has registered where gateway.redis and gateway.namespace point",
                subscribes ? "no subscriber " + quote(link.subscriber()) : "no subscriber");
}

Meta meta_of(const Command& command) {
  const skald_bytes meta = command.raw().meta;
  return Data{{meta.data, meta.size}, "meta"}.as<std::optional<Meta>>().value_or(Meta{});
}

}  // namespace skald::gateway
