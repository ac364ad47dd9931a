#include "orchestrator/saga/saga.hpp"

#include "common/prefetch.hpp"
#include "common/writer.hpp"

namespace skald::saga {
namespace {

constexpr std::size_t room_for_a_short_saga = 192;

}  // namespace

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

Saga::Saga(const Definition& definition, Time now, const record::Started& started, Draft& scratch)
    : Saga{definition, [&] {
             scratch.clear();
             encode(scratch, now.time_since_epoch(), started);
             std::string journal;
             journal.reserve(scratch.size() + room_for_a_short_saga);
             journal += scratch.view();
             return journal;
           }()} {}

Saga::Saga(Saga&&) noexcept = default;
Saga& Saga::operator=(Saga&&) noexcept = default;
Saga::~Saga() = default;

record::Started Saga::opening_of(std::string_view journal) { return decode_as<record::Started>(journal); }

std::size_t Saga::footprint() const {
  constexpr std::size_t places_of_a_saga = 256, places_of_a_task = 64;
  return sizeof(Saga) + places_of_a_saga + journal_.capacity() + steps_.size() * sizeof(StepProgress) +
         tasks_.capacity() * (sizeof(Task) + places_of_a_task) + mishap_bytes_;
}

// A std::string would double, and most of a journal is often its input, to which little is ever added.
void Saga::lengthen_journal(std::string_view bytes) {
  if (const std::size_t needed = journal_.size() + bytes.size(); needed > journal_.capacity()) {
    std::string longer;
    longer.reserve(needed + std::max(needed / 4, room_for_a_short_saga));
    journal_.swap(longer.append(journal_));
  }
  journal_ += bytes;
}

void Saga::shrink_if_waiting() {
  constexpr std::size_t quick_to_copy = 4096;
  const auto waits = [](const Task& task) { return task.action.activity == Activity::pending; };
  if (journal_.size() + tasks_.size() * sizeof(Task) > quick_to_copy) return;
  if (admitted_ && std::ranges::none_of(tasks_, waits)) return;
  journal_.shrink_to_fit();
  tasks_.shrink_to_fit();
}

void Saga::prefetch_parts() const {
  constexpr std::size_t most_bytes = 1024, most_tasks = 8;
  if (journal_.size() > most_bytes || steps_.size() + tasks_.size() > 2 * most_tasks) return;
  prefetch(std::span{journal_});
  prefetch(std::span{steps_});
  prefetch(std::span{tasks_.data(), std::min(tasks_.size() + 1, tasks_.capacity())});
}

const Saga::Extras& Saga::extras() const {
  static const Extras none;
  return extras_ ? *extras_ : none;
}

Saga::Extras& Saga::extras_to_change() const {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

std::span<const Task> Saga::tasks(StepIndex step) const {
  return std::span{tasks_}.subspan(steps_[step].first_task, steps_[step].task_count);
}

const Task* Saga::find_notice(std::uint32_t number) const {
  const auto notice = notices().find(number);
  return notice == notices().end() ? nullptr : &notice->second;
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
  std::vector<std::unique_ptr<Fanout>>& fanouts = extras_to_change().fanouts;
  fanouts.resize(steps_.size());
  if (!fanouts[step]) fanouts[step] = std::make_unique<Fanout>();
  return *fanouts[step];
}

// It can be far larger than the journal, and the saga may now wait for days.
void Saga::forget_memo(StepIndex step) {
  fanout(step).memo.reset();
  fanout(step).memo_views = nullptr;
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
                             Workspace& workspace) const {
  definition::Scope scope{.id = id(), .input = input(), .steps = *this, .work = &workspace.work};
  if (address && steps_[address->step].expanded) {
    Fanout& step = fanout(address->step);
    if (std::exchange(step.memo_views, journal_.data()) != journal_.data()) step.memo.emplace();
    scope.item = value(find(*address)->item);
    scope.index = address->item;
    scope.memo = &*step.memo;
  }
  return expression.evaluate(scope, workspace.storage);
}

Result<Value> Saga::input_of(Address address, Workspace& workspace) const {
  if (address.phase == Phase::notify) return value(find(address)->item);
  const definition::Step& step = definition_->steps[address.step];
  if (step.input) return evaluate(*step.input, address, workspace);
  return step.each ? value(find(address)->item) : input();
}

std::optional<Value> Saga::signal_for(StepIndex step) const {
  for (const auto& [first_step, data] : extras().signals) {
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
  return record_at<record::RolledBack>(rollback_).cause;
}

std::optional<record::Ended> Saga::ending() const {
  if (!ending_) return std::nullopt;
  return record_at<record::Ended>(ending_);
}

}  // namespace skald::saga
