#include "client/replies.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "common/writer.hpp"

namespace skald::client {
namespace {

Summary read_summary(const Data& reply, std::initializer_list<std::string_view> left_out, bool existing) {
  const auto word = reply["state"].as<std::string_view>();
  const auto state = saga_states.find(word);
  if (!state) throw BadData{quote(word) + " is not a state"};
  const auto time = [&](std::string_view name) { return Time{Duration{reply[name].as<std::int64_t>()}}; };
  const auto text = [&](std::string_view name) { return reply[name].as<std::optional<std::string>>().value_or(""); };
  return {.id = reply["id"].as<std::string>(),
          .saga = reply["saga"].as<std::string>(),
          .version = reply["version"].as<std::uint64_t>(),
          .state = *state,
          .started_at = time("started_at"),
          .updated_at = time("updated_at"),
          .progress = text("progress"),
          .trouble = text("trouble"),
          .cause = reply["cause"].as<std::optional<Cause>>(),
          .problem = reply["problem"].as<std::optional<Problem>>(),
          .existing = existing,
          .fields = fields_in(reply, left_out, existing)};
}

}  // namespace

Payload fields_in(const Data& reply, std::initializer_list<std::string_view> left_out, bool existing) {
  std::string fields;
  MapWriter kept{fields};
  for (const Entry& entry : Value::trusted(reply.bytes()).entries()) {
    const std::string_view name = entry.key.text().value_or("");
    const bool envelope = name == "ok" || name == "ref" || name == "op" || name == "existing";
    if (!envelope && std::ranges::count(left_out, name) == 0) kept.field(name, entry.value);
  }
  if (existing) kept.field("existing", true);
  return Data{fields};
}

Summary summary_in(const Data& reply) { return read_summary(reply, {}, false); }

Summary start_summary_in(const Data& reply, bool existing) {
  return read_summary(reply, {"input", "meta", "lock", "steps"}, existing);
}

SagaStatus status_in(const Data& reply) {
  return {summary_in(reply), reply["steps"].as<std::vector<StepStatus>>(),
          reply["lock"].as<std::optional<LockStatus>>(),
          reply["history"].as<std::optional<std::vector<HistoryEvent>>>().value_or(std::vector<HistoryEvent>{})};
}

}  // namespace skald::client
