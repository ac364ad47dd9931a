#include <charconv>

#include "common/text.hpp"
#include "common/writer.hpp"
#include "worker/plugins/gateway/line.hpp"

namespace skald::gateway {
namespace {

// An output may fill a payload by itself. The ending is then worth more than the output.
std::string fitted_summary(Value summary) {
  if (check_payload(summary, "the summary")) return std::string{summary.bytes()};
  std::string bytes;
  MapWriter fitted{bytes};
  for (const auto& [key, value] : summary.entries()) {
    if (key.text() != "output") fitted.field(key.text().value_or(""), value);
  }
  return bytes;
}

std::string take_from(Meta& meta, const std::string& name) {
  auto entry = meta.extract(name);
  return entry ? std::move(entry.mapped()) : "";
}

std::uint32_t hops_after(std::string_view earlier) {
  std::uint16_t hops = 0;
  return std::from_chars(earlier.begin(), earlier.end(), hops).ec == std::errc{} ? hops + 1U : 0;
}

// The receipt and the event are written together. A compensation also gives its action a receipt, so that an action
// which it has overtaken is never published.
void publish_once(const events::Session& session, const events::Event& event, const Command& command, Duration memory) {
  const std::string receipt = receipt_of(session, command.key());
  events::Transaction transaction{session.keys};
  mark_done(transaction, receipt, memory);
  const events::Transaction repeat = transaction;  // It writes too, and so waits until the first is safe.
  transaction.expect("", "GET", receipt);
  if (command.phase() == Phase::compensation) mark_done(transaction, receipt_of(session, command.action_key()), memory);
  transaction.append({.event = event});
  if (!transaction.commit(session)) repeat.commit(session);
}

}  // namespace

// A fault of the set-up is an `error`: it shows as the saga's trouble, and nothing is lost while it is mended.
Outcome pass_outward(Line& line, const events::SagaLink& link, const Publisher& publisher, const Command& command) {
  if (command.saga() != link.saga) return error("the gateway has this handler for the saga " + quote(link.saga));
  const bool ending = command.phase() == Phase::notify;
  if (ending != publisher.type.empty()) {
    return error(ending ? "for `notify`, the gateway's config needs a type for each ending"
                        : "for a step, the gateway's config needs one type, and not endings");
  }
  std::string_view type = publisher.type;
  std::string data{command.input().bytes()};
  if (ending) {
    const auto found = publisher.endings.find(command.input()["state"].as<std::string_view>());
    if (found == publisher.endings.end()) return ok();
    type = found->second;
    data = fitted_summary(Value::trusted(data));
  }

  Meta meta = meta_of(command);
  const std::string cause = shortened(take_from(meta, events::cause_in_meta), limits::name_bytes);
  const std::uint32_t hops = hops_after(take_from(meta, events::hops_in_meta));
  const Payload passed_on = meta.empty() ? Payload{} : Payload{meta};
  const std::string source = link.subscriber();
  const events::Event event{type,   link.flow_of(command.id()),        command.key(),       cause, hops,
                            source, Value::trusted(passed_on.bytes()), Value::trusted(data)};
  const Result<> published = events::check(event).and_then([&] {
    return line.bus.write([&](const events::Session& session) {
      return check_bus(session, link).transform([&] { publish_once(session, event, command, line.memory); });
    });
  });
  return published ? ok() : error(published.error().message);
}

}  // namespace skald::gateway
