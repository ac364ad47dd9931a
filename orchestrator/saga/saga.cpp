#include "orchestrator/saga/saga.hpp"

#include "common/invariant.hpp"
#include "common/writer.hpp"

namespace skald::saga {

// What a step with `each` remembers so that its cost stays linear. All of it can be made again.
struct Saga::Fanout {
  std::optional<definition::Memo> memo;
  const char* memo_views = nullptr;  // Where the journal was when the memo began.
  std::string outputs;
};

Saga::Saga(const Definition& definition, std::string journal)
    : definition_{&definition},
      journal_{std::move(journal)},
      steps_(definition.steps.size()),
      steps_waiting_{static_cast<std::int32_t>(steps_.size())} {
  fold_from(0);
}

Saga::Saga(const Definition& definition, Time now, const record::Started& started)
    : Saga{definition, [&] {
             constexpr std::size_t room_for_a_short_saga = 160;
             std::string journal;
             journal.reserve(started.id.size() + started.input.bytes().size() + room_for_a_short_saga);
             encode(journal, now.time_since_epoch(), started);
             return journal;
           }()} {}

Saga::Saga(Saga&&) noexcept = default;
Saga& Saga::operator=(Saga&&) noexcept = default;
Saga::~Saga() = default;

record::Started Saga::opening_of(std::string_view journal) { return std::get<record::Started>(decode(journal).record); }

std::size_t Saga::footprint() const {
  constexpr std::size_t places_of_a_saga = 256, places_of_a_task = 64;
  return sizeof(Saga) + places_of_a_saga + journal_.size() + steps_.size() * sizeof(StepProgress) +
         tasks_.capacity() * (sizeof(Task) + places_of_a_task);
}

State Saga::state() const {
  if (tally_.stuck > 0) return State::stuck;
  if (ended_) return rolling_back() ? State::compensated : State::completed;
  return rolling_back() || ending_ ? State::compensating : State::running;
}

Time Saga::deadline() const {
  if (!definition_->deadline || past_no_return() || rolling_back() || ending_) return never;
  return started_at_ + *definition_->deadline;
}

std::optional<std::string_view> Saga::lock() const {
  if (!lock_ || ending_) return std::nullopt;
  return text(*lock_);
}

std::span<const Task> Saga::tasks(StepIndex step) const {
  return std::span{tasks_}.subspan(steps_[step].first_task, steps_[step].task_count);
}

const Task* Saga::find(Address address) const {
  if (address.phase == Phase::notify) {
    const auto notice = notices_.find(address.item);
    return notice == notices_.end() ? nullptr : &notice->second;
  }
  if (address.step >= steps_.size() || address.item >= steps_[address.step].task_count) return nullptr;
  return &tasks_[steps_[address.step].first_task + address.item];
}

Task& Saga::task(Address address) {
  const Task* found = find(address);
  invariant(found != nullptr, "only a task that has begun is changed");
  return const_cast<Task&>(*found);
}

void Saga::count(Address address, const Task& task, std::int32_t sign) {
  if (address.phase == Phase::notify) return;
  steps_[address.step].tally.count(task, sign);
  tally_.count(task, sign);
  if (task.action.sent && definition_->steps[address.step].irreversible()) irreversible_sent_ += sign;
}

const std::string& Saga::handler(Address address) const {
  if (address.phase == Phase::notify) return definition_->notify;
  const definition::Step& step = definition_->steps[address.step];
  return address.phase == Phase::action ? step.action : step.compensation;
}

Duration Saga::timeout(Address address) const {
  if (address.phase == Phase::notify) return definition::default_timeout;
  return definition_->steps[address.step].timeout.value_or(definition::default_timeout);
}

Saga::Fanout& Saga::fanout(StepIndex step) const {
  fanouts_.resize(steps_.size());
  if (!fanouts_[step]) fanouts_[step] = std::make_unique<Fanout>();
  return *fanouts_[step];
}

std::optional<Value> Saga::output_of(StepIndex step) const {
  const std::span<const Task> items = tasks(step);
  if (!steps_[step].expanded) {
    if (items.empty() || items.front().action.verdict != Verdict::ok) return std::nullopt;
    return value(items.front().output);
  }
  std::string& outputs = fanout(step).outputs;
  if (outputs.empty()) {
    Writer out{outputs};
    out.list(items.size());
    for (const Task& item : items) out.write(value(item.output));
  }
  return Value::trusted(outputs);
}

Result<Value> Saga::evaluate(const definition::Expression& expression, std::optional<Address> address,
                             std::string& storage) const {
  definition::Scope scope{id(), input(), *this};
  if (address && steps_[address->step].expanded) {
    Fanout& step = fanout(address->step);
    if (std::exchange(step.memo_views, journal_.data()) != journal_.data()) step.memo.emplace();
    scope.item = value(find(*address)->item);
    scope.index = address->item;
    scope.memo = &*step.memo;
  }
  return expression.evaluate(scope, storage);
}

Result<Value> Saga::input_of(Address address, std::string& storage) const {
  if (address.phase == Phase::notify) return value(find(address)->item);
  const definition::Step& step = definition_->steps[address.step];
  if (step.input) return evaluate(*step.input, address, storage);
  return step.each ? value(find(address)->item) : input();
}

std::optional<Value> Saga::signal_for(StepIndex step) const {
  for (const auto& [first_step, data] : signals_) {
    if (definition_->steps[first_step].signal == definition_->steps[step].signal) return value(data);
  }
  return std::nullopt;
}

Record Saga::record_at(Span span) const {
  std::string_view bytes = text(span);
  return decode(bytes).record;
}

std::optional<Cause> Saga::rollback_cause() const {
  if (!rollback_) return std::nullopt;
  return std::get<record::RolledBack>(record_at(rollback_)).cause;
}

std::optional<record::Ended> Saga::ending() const {
  if (!ending_) return std::nullopt;
  return std::get<record::Ended>(record_at(ending_));
}

void Saga::append(std::string_view record) {
  const std::size_t offset = journal_.size();
  journal_ += record;
  fold_from(offset);
}

}  // namespace skald::saga
