#include <array>
#include <charconv>
#include <utility>

#include "orchestrator/saga/report.hpp"

namespace skald::saga {
namespace {

// Participants store keys, and a saga may be in flight across an upgrade, so this form must never change.
class Key {
 public:
  Key(const Saga& saga, Address address) {
    add(saga.origin(), 16, '-');
    add(saga.serial(), 10, '-');
    add(address.step, 10, '-');
    add(address.item, 10, '?');
  }

  std::string_view in(Phase phase) {
    text_[size_ - 1] = phases.of(phase).front();
    return {text_.data(), size_};
  }

 private:
  void add(std::uint64_t number, int base, char after) {
    size_ = std::to_chars(&text_[size_], &text_.back(), number, base).ptr - text_.data();
    text_[size_++] = after;
  }

  std::array<char, 64> text_;
  std::size_t size_ = 0;
};

// An optional step is undone for its own failure; any other, for the saga's.
std::optional<Cause> why_undone(const Saga& saga, const Task& task) {
  if (const Span verdict = task.reasons(Phase::action).verdict) {
    const Record record = saga.record_at(verdict);
    if (const auto* closed = std::get_if<record::Closed>(&record); closed != nullptr && closed->cause) {
      return closed->cause;
    }
  }
  return saga.rollback_cause();
}

}  // namespace

const std::string& CommandWriter::common_fields(const Saga& saga, Address address) {
  const std::string* step = &saga.handler(address);
  if (latest_ == nullptr || latest_->first != step) latest_ = &*common_fields_.try_emplace(step).first;
  std::string& map = latest_->second;
  if (!map.empty()) return map;
  MapWriter{map}
      .field("op", "command")
      .field("handler", saga.handler(address))
      .field("saga", saga.definition().name)
      .field("step", address.phase == Phase::notify ? std::string_view{} : saga.definition().steps[address.step].name)
      .field("phase", phases.of(address.phase))
      .field("timeout_ms", saga.timeout(address).count());
  return map;
}

std::size_t CommandWriter::write(Draft& out, const Saga& saga, const Sending& sending, std::string_view token) {
  const Address address = sending.address;
  const bool notifies = address.phase == Phase::notify;
  BasicMapWriter fields{out};
  fields.fields_of(common_fields(saga, address));
  fields.field("token", token).field("id", saga.id()).field("attempt", sending.attempt.number);
  Key key{saga, address};
  fields.field("key", key.in(address.phase));
  if (!notifies && saga.progress(address.step).expanded) fields.field("index", address.item);
  if (!saga.meta().is_nil()) fields.field("meta", saga.meta());
  if (address.phase == Phase::compensation) {
    const Task& task = *saga.find(address);
    fields.field("action_key", key.in(Phase::action));
    if (const auto cause = why_undone(saga, task)) write_cause(fields.key("cause"), saga, *cause);
    if (task.result) fields.field("result", saga.value(task.result));
  }
  // It evaluated when the step became ready, and what it reads has not changed since.
  fields.field("input", saga.input_of(address, workspace_).value_or(Value{}));
  return std::exchange(workspace_.work, 0);
}

}  // namespace skald::saga
