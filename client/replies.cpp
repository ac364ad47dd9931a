#include "client/replies.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "common/writer.hpp"

namespace skald::client {
namespace {

// A reply's fields, found in one walk. Each lookup in the reply itself would pass over its payloads again.
class ReplyFields {
 public:
  explicit ReplyFields(const Data& reply) {
    auto entries = reply.entries();
    fields_.reserve(entries.size());
    for (auto& [key, value] : entries) fields_.emplace_back(key.as<std::string_view>(), std::move(value));
  }

  Data operator[](const char* name) const {
    const auto found = std::ranges::find(fields_, std::string_view{name}, &Field::first);
    return found == fields_.end() ? Data{{}, name} : found->second;
  }

  [[nodiscard]] Payload without_envelope(std::initializer_list<std::string_view> left_out, bool existing) const {
    std::string bytes;
    MapWriter kept{bytes};
    for (const auto& [name, value] : fields_) {
      const bool envelope = name == "ok" || name == "ref" || name == "op" || name == "existing";
      if (!envelope && !std::ranges::contains(left_out, name)) kept.field(name, Value::trusted(value.bytes()));
    }
    if (existing) kept.field("existing", true);
    return Data{bytes};
  }

 private:
  using Field = std::pair<std::string_view, Data>;
  std::vector<Field> fields_;
};

Summary read_summary(const ReplyFields& reply, std::initializer_list<std::string_view> left_out, bool existing) {
  const auto word = reply["state"].as<std::string_view>();
  const auto state = saga_states.find(word);
  if (!state) throw BadData{quote(word) + " is not a state"};
  const auto time = [&](const char* name) { return Time{Duration{reply[name].as<std::int64_t>()}}; };
  const auto text = [&](const char* name) { return reply[name].as<std::optional<std::string>>().value_or(""); };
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
          .fields = reply.without_envelope(left_out, existing)};
}

}  // namespace

Payload fields_in(const Data& reply) { return ReplyFields{reply}.without_envelope({}, false); }

Summary summary_in(const Data& reply) { return read_summary(ReplyFields{reply}, {}, false); }

Summary start_summary_in(const Data& reply, bool existing) {
  return read_summary(ReplyFields{reply}, {"input", "meta", "lock", "steps"}, existing);
}

SagaStatus status_in(const Data& reply) {
  const ReplyFields status{reply};
  return {read_summary(status, {}, false), status["steps"].as<std::vector<StepStatus>>(),
          status["lock"].as<std::optional<LockStatus>>(),
          status["history"].as<std::optional<std::vector<HistoryEvent>>>().value_or(std::vector<HistoryEvent>{})};
}

}  // namespace skald::client
