#include "orchestrator/api/conversations.hpp"

#include <algorithm>

namespace skald::api {
namespace {

constexpr Duration spell{5'000};

Duration* wait_of(scheduler::Message& message) {
  if (!message.operation) return nullptr;
  if (auto* start = std::get_if<scheduler::op::Start>(&*message.operation)) return &start->wait;
  auto* status = std::get_if<scheduler::op::Status>(&*message.operation);
  return status != nullptr ? &status->wait : nullptr;
}

std::string subscription_to(std::optional<std::string_view> id, bool local) {
  std::string requests;
  Writer{requests}.list(1);
  MapWriter fields{requests};
  fields.field("op", "subscribe").field("local", local);
  if (id) fields.field("id", *id);
  return requests;
}

}  // namespace

Inquiry::Inquiry(Bridge& bridge, Role role, std::string requests, Listener listener)
    : Conversation{bridge, role, std::move(requests), std::move(listener)}, answers_(size()), missing_{size()} {
  for (std::uint32_t slot = 0; slot < size(); ++slot) {
    Duration* wait = wait_of(message(slot));
    if (wait == nullptr || *wait <= spell) continue;
    vigils_[slot].until = *wait == scheduler::wait_for_ever ? never : wall_clock() + *wait;
    *wait = spell;
  }
}

void Inquiry::send(Value reply, std::uint32_t slot) {
  const auto vigil = vigils_.find(slot);
  if (vigil != vigils_.end() && keep_vigil(vigil->second, reply, slot)) return;
  const bool repeated_by_us = vigil != vigils_.end() && vigil->second.began_the_saga;
  answers_[slot] = repeated_by_us ? without(reply, {"existing"}) : std::string{reply.bytes()};
  charge_replies(std::ssize(answers_[slot]));
  if (--missing_ > 0) return;

  std::string list;
  Writer{list}.list(size());
  for (const std::string& answer : std::exchange(answers_, {})) {
    list += answer;
    charge_replies(-std::ssize(answer));
  }
  deliver(Value::trusted(list));
}

bool Inquiry::keep_vigil(Vigil& vigil, Value reply, std::uint32_t slot) {
  const std::optional<saga::State> state = state_in(reply);
  const Duration left = vigil.until - wall_clock();
  if (!state || is_final(*state) || state == saga::State::stuck || left <= Duration{} || closed()) return false;
  if (auto* start = std::get_if<scheduler::op::Start>(&*message(slot).operation);
      start != nullptr && vigil.id.empty()) {
    start->id = vigil.id = reply["id"].text().value_or("");
    vigil.began_the_saga = reply["existing"].is_nil();
  }
  *wait_of(message(slot)) = std::min(left, spell);
  ask_again(slot);
  return true;
}

Feed::Feed(Bridge& bridge, std::optional<std::string_view> id, Listener listener, bool local)
    : Conversation{bridge, Role::read, subscription_to(id, local), std::move(listener)} {}

void Feed::send(Value message, std::uint32_t /*slot*/) {
  if (message["op"].text() != "probe") deliver(message);
}

std::string without(Value map, std::initializer_list<std::string_view> keys) {
  std::string copy;
  MapWriter fields{copy};
  for (const Entry& entry : map.entries()) {
    const std::string_view key = entry.key.text().value_or("");
    if (!std::ranges::contains(keys, key)) fields.field(key, entry.value);
  }
  return copy;
}

std::optional<Error> refusal_in(Value reply) {
  if (reply["ok"].boolean() != false) return std::nullopt;
  const Value error = reply["error"];
  return Error{code_named(error["code"].text().value_or("")).value_or(Code::unavailable),
               std::string{error["message"].text().value_or("")}};
}

std::optional<saga::State> state_in(Value summary) { return saga::states.find(summary["state"].text().value_or("")); }

}  // namespace skald::api
