// What each record does to a saga's state. A new record and a stored one take this same path, and no rule runs here,
// so a later release reads a journal just as the release that wrote it did.
#include <stdexcept>

#include "orchestrator/saga/saga.hpp"

namespace skald::saga {

class Saga::Fold {
 public:
  Fold(Saga& saga, Span record) : saga_{saga}, record_{record} {}

  void operator()(const record::Started& started) {
    saga_.origin_ = started.origin;
    saga_.serial_ = started.serial;
    saga_.version_ = started.version;
    saga_.id_ = span_of(started.id);
    saga_.input_ = span_of(started.input);
    saga_.meta_ = span_of(started.meta);
    if (started.lock) saga_.lock_ = span_of(*started.lock);
    saga_.admitted_ = !started.lock;
  }

  void operator()(const record::Locked& /*locked*/) { saga_.admitted_ = true; }

  void operator()(const record::Skipped& skipped) { begin(skipped.step, StepProgress::Stage::skipped); }

  void operator()(const record::Expanded& expanded) {
    begin(expanded.step, StepProgress::Stage::begun).expanded = true;
    for (const Value item : expanded.items.elements()) add_task(expanded.step, span_of(item));
  }

  void operator()(const record::Readied& readied) {
    change(readied.call, [&](Task& task, Call& call) {
      if (call.verdict == Verdict::ok) {
        std::vector<Span>& reruns = mishaps(task).reruns;
        task.result = reruns.at(0);
        reruns.erase(reruns.begin());
        call = Call{.round = call.round + 1, .ticket = call.ticket};
        task.mishaps->compensation = {};
      }
      call.become(Activity::ready);
    });
    saga_.ended_ = false;
  }

  void operator()(const record::Waiting& waiting) {
    change(waiting.call, [&](Task&, Call& call) {
      call.verdict = Verdict::none;
      call.become(Activity::pending, waiting.due);
    });
  }

  void operator()(const record::Succeeded& succeeded) {
    change(succeeded.call, [&](Task& task, Call& call) {
      conclude(call, Verdict::ok, succeeded.overtook);
      call.sent = true;
      if (!succeeded.overtook && succeeded.attempt.number > call.attempt.number) call.attempt = succeeded.attempt;
      if (succeeded.call.phase != Phase::action) return;
      task.effect = Effect::done;
      task.succeeded_by = succeeded.attempt;
      // A signal's data is stored once, in its own record.
      const auto signal = succeeded.output.is_nil() ? saga_.signal_for(succeeded.call.step) : std::nullopt;
      task.result = task.output = span_of(signal.value_or(succeeded.output));
    });
    forget_if_notice(succeeded.call);
  }

  void operator()(const record::Erred& erred) {
    change(erred.call, [&](Task& task, Call& call) {
      call.attempt = erred.attempt;
      call.sent = true;
      call.become(Activity::backoff, erred.due);
      reasons(task, erred.call).error = record_;
      if (erred.fault == Fault::error) remember(task, erred.call, erred.attempt, Status::error);
    });
  }

  void operator()(const record::Deferred& deferred) {
    change(deferred.call, [&](Task& task, Call& call) {
      call.attempt = deferred.attempt;
      call.sent = true;
      call.repeated = deferred.repeated;
      call.become(Activity::pending, deferred.due);
      reasons(task, deferred.call).error = {};
    });
  }

  void operator()(const record::Refused& refused) {
    change(refused.call, [&](Task& task, Call& call) {
      call.sent = call.refused = true;
      if (refused.current) {
        call.attempt = refused.attempt;
        call.become(Activity::backoff);
      }
      reasons(task, refused.call).refusal = record_;
      remember(task, refused.call, refused.attempt, Status::failed);
    });
  }

  void operator()(const record::Closed& closed) {
    change(closed.call, [&](Task& task, Call& call) {
      if (call.verdict == Verdict::stuck) saga_.contradicted_ = false;
      conclude(call, Verdict::closed, closed.overtook);
      task.effect = std::max(task.effect, closed.effect);
      if (task.effect != Effect::none) call.sent = true;
      if (closed.cause || task.mishaps) reasons(task, closed.call).verdict = record_;
    });
    forget_if_notice(closed.call);
  }

  void operator()(const record::Stuck& stuck) {
    change(stuck.call, [&](Task& task, Call& call) {
      conclude(call, Verdict::stuck, false);
      if (stuck.attempt.number > 0) call.attempt = stuck.attempt;
      call.sent = call.sent || stuck.sent;
      reasons(task, stuck.call).verdict = record_;
    });
    if (stuck.cause.code == CauseCode::contradiction) saga_.contradicted_ = true;
    saga_.ended_ = false;
  }

  void operator()(const record::RolledBack& /*rolled_back*/) { saga_.rollback_ = record_; }

  void operator()(const record::Landed& landed) {
    change(landed.call, [&](Task& task, Call& call) {
      call.sent = true;
      task.effect = Effect::done;
      remember(task, landed.call, landed.attempt, Status::ok);
      if (!task.result) task.result = span_of(landed.output);
      if (landed.after_compensation) task.mishaps->reruns.push_back(span_of(landed.output));
    });
  }

  void operator()(const record::LateError& late) {
    change(late.call, [&](Task& task, Call&) { remember(task, late.call, late.attempt, Status::error); });
  }

  void operator()(const record::Drained& drained) {
    change(drained.call, [](Task&, Call& call) { call.become(Activity::idle); });
  }

  void operator()(const record::Signalled& signalled) {
    saga_.extras_to_change().signals.emplace_back(signalled.step, span_of(signalled.data));
  }

  void operator()(const record::Retried& retried) {
    change(retried.call, [&](Task&, Call& call) {
      call.verdict = Verdict::none;
      call.refused = false;
      call.forgiven = retried.forgiven;
      call.become(Activity::ready);
    });
  }

  void operator()(const record::Resolved& /*resolved*/) { saga_.troubled_before_ = true; }

  void operator()(const record::Notified& notified) {
    Task& notice = saga_.extras_to_change().notices[notified.call.item];
    notice.item = span_of(notified.summary);
    notice.action.become(Activity::ready);
    saga_.notices_made_ = notified.call.item + 1;
  }

  void operator()(const record::Ended& /*ended*/) {
    saga_.ending_ = record_;
    saga_.ended_ = true;
  }

 private:
  [[nodiscard]] Span span_of(std::string_view bytes) const {
    return {static_cast<std::uint32_t>(bytes.data() - saga_.journal_.data()), static_cast<std::uint32_t>(bytes.size())};
  }
  [[nodiscard]] Span span_of(Value value) const { return value.is_nil() ? Span{} : span_of(value.bytes()); }

  StepProgress& begin(StepIndex index, StepProgress::Stage stage) {
    StepProgress& step = saga_.steps_.at(index);
    step.stage = stage;
    step.first_task = static_cast<std::uint32_t>(saga_.tasks_.size());
    --saga_.steps_waiting_;
    return step;
  }

  void add_task(StepIndex step, Span item) {
    constexpr std::size_t a_short_saga = 4;
    if (saga_.tasks_.empty()) saga_.tasks_.reserve(std::min(saga_.steps_.size(), a_short_saga));
    Task& task = saga_.tasks_.emplace_back();
    task.item = item;
    task.compensable = !saga_.definition_->steps[step].compensation.empty();
    ++saga_.steps_[step].task_count;
    saga_.count(step, Tally::of(task));
  }

  // A step without items begins with the first record about it.
  void change(Address address, auto edit) {
    if (address.phase != Phase::notify && saga_.steps_.at(address.step).stage == StepProgress::Stage::waiting) {
      begin(address.step, StepProgress::Stage::begun);
      add_task(address.step, {});
    }
    if (saga_.find(address) == nullptr) throw std::runtime_error{"a record names an item that does not exist"};
    saga_.change(address, saga_.task(address), [&](Task& task) { edit(task, task.call(address.phase)); });
  }

  static void conclude(Call& call, Verdict verdict, bool overtook) {
    call.verdict = verdict;
    if (!overtook) call.become(Activity::idle);
  }

  void forget_if_notice(Address address) {
    if (address.phase == Phase::notify) saga_.extras_to_change().notices.erase(address.item);
  }

  Mishaps& mishaps(Task& task) {
    saga_.troubled_before_ = true;
    if (task.mishaps) return *task.mishaps;
    saga_.mishap_bytes_ += sizeof(Mishaps);
    task.mishaps = std::make_unique<Mishaps>();
    return *task.mishaps;
  }

  Mishaps::Reasons& reasons(Task& task, Address address) {
    return address.phase == Phase::compensation ? mishaps(task).compensation : mishaps(task).action;
  }

  void remember(Task& task, Address address, Attempt attempt, Status status) {
    std::vector<Mishaps::Answer>& answers = mishaps(task).answers;
    const std::size_t before = answers.capacity();
    answers.push_back({address.phase, task.call(address.phase).round, attempt, status});
    saga_.mishap_bytes_ += static_cast<std::uint32_t>((answers.capacity() - before) * sizeof(Mishaps::Answer));
  }

  Saga& saga_;
  Span record_;
};

void Saga::fold(Duration at, const Record& record, Span bytes) {
  if (records_ == 0) started_at_ = Time{at};
  updated_at_ = records_ == 0 ? started_at_ : started_at_ + at;
  std::visit(Fold{*this, bytes}, record);
  ++records_;
}

void Saga::fold_from(std::size_t offset) {
  for (std::string_view rest = journal().substr(offset); !rest.empty();) {
    const std::size_t before = rest.size();
    const Stamped next = decode(rest);
    fold(next.at, next.record,
         {static_cast<std::uint32_t>(journal_.size() - before), static_cast<std::uint32_t>(before - rest.size())});
  }
}

// A fold notes where in the journal a payload is, so a record that has one is read back. That is slow, and the
// commonest such record need not be: its payload comes last.
void Saga::append(Duration at, const Record& record, std::string_view bytes) {
  const Span span{static_cast<std::uint32_t>(journal_.size()), static_cast<std::uint32_t>(bytes.size())};
  lengthen_journal(bytes);
  if (const auto* succeeded = std::get_if<record::Succeeded>(&record)) {
    record::Succeeded stored = *succeeded;
    stored.output = Value::trusted(journal().substr(journal_.size() - succeeded->output.bytes().size()));
    return fold(at, stored, span);
  }
  has_payload(record) ? fold_from(span.offset) : fold(at, record, span);
}

}  // namespace skald::saga
