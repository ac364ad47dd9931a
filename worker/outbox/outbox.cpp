#include <map>

#include <skald/outbox.hpp>

#include "common/json.hpp"
#include "common/random.hpp"
#include "events/declaration.hpp"
#include "events/event.hpp"
#include "worker/outbox/table.hpp"

namespace skald {

Outbox::Outbox(const std::shared_ptr<Database>& database) : insert_{outbox::statements_for(*database)["insert"]} {
  const outbox::Table created{database};
}

std::string Outbox::or_random(std::string_view id) { return id.empty() ? random_id() : std::string{id}; }

std::string Outbox::meta_after(const Command& cause) {
  const std::optional<Event> event = cause.event();
  if (!event) throw std::invalid_argument{"the cause of an event must be an event"};
  using Texts = std::map<std::string_view, std::string_view>;
  const skald_bytes given = cause.raw().meta;
  Texts meta = Data{{given.data, given.size}, "meta"}.as<std::optional<Texts>>().value_or(Texts{});
  const std::string hops = std::to_string(event->hops + 1);
  meta[events::cause_in_meta] = event->id;
  meta[events::hops_in_meta] = hops;
  return to_json(Value::trusted(encode(meta))).value();
}

void Outbox::add(Transaction& sql, std::string_view kind, std::string_view name, std::string_view id,
                 std::string_view msgpack, const std::optional<std::string>& meta) const {
  if (const auto named = kind == "event" ? events::check_name(name, "the event type") : Result<>{}; !named) {
    throw std::invalid_argument{named.error().message};
  }
  const Value payload = Value::trusted(msgpack);
  const auto json = check_payload(payload, "payload").and_then([&] { return to_json(payload); });
  if (!json) throw std::invalid_argument{json.error().message};
  sql.execute(insert_, kind, name, id, *json, meta);
}

}  // namespace skald
