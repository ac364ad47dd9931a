// One saga's state: its journal, and what the records in it add up to. It decides nothing; see rules.hpp.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/invariant.hpp"
#include "orchestrator/definition/definition.hpp"
#include "orchestrator/saga/records.hpp"
#include "orchestrator/saga/task.hpp"

namespace skald::saga {

using definition::Definition;

struct StepProgress {
  enum class Stage : std::uint8_t { waiting, begun, skipped };

  Stage stage = Stage::waiting;
  bool expanded = false;
  bool unwinding = false;  // Every step after it has been undone.
  std::uint32_t first_task = 0;
  std::uint32_t task_count = 0;
  std::uint32_t next_task = 0;  // The next to begin or, once unwinding, to undo.
  Tally tally;

  [[nodiscard]] bool finished() const { return stage != Stage::waiting && tally.unfinished == 0; }
  [[nodiscard]] bool unwound() const { return unwinding && tally.unclear == 0; }
};

// Where expressions are evaluated. A result may lie in `storage`, until the next.
struct Workspace {
  std::string storage;
  std::size_t work = 0;  // See definition::Scope.
};

class Saga final : public definition::StepOutputs {
 public:
  // The definition must outlive the saga.
  Saga(const Definition& definition, Time now, const record::Started& started, Draft& scratch);
  // Folds a stored journal. Throws if it is damaged.
  Saga(const Definition& definition, std::string journal);
  Saga(Saga&& other) noexcept;
  Saga& operator=(Saga&& other) noexcept;
  ~Saga();

  // The first record, which names the definition that the rest needs. Throws if it is damaged.
  static record::Started opening_of(std::string_view journal);

  // Views of the journal last until the next record.
  [[nodiscard]] std::string_view journal() const { return journal_; }
  [[nodiscard]] const Definition& definition() const { return *definition_; }
  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] std::uint64_t origin() const { return origin_; }
  [[nodiscard]] Serial serial() const { return serial_; }
  [[nodiscard]] std::string_view id() const { return text(id_); }
  [[nodiscard]] Value input() const { return value(input_); }
  [[nodiscard]] Value meta() const { return value(meta_); }
  [[nodiscard]] Time started_at() const { return started_at_; }
  [[nodiscard]] Time updated_at() const { return updated_at_; }

  // A fair guess at the memory that it takes, with its places in indexes, queues and timers.
  [[nodiscard]] std::size_t footprint() const;

  [[nodiscard]] State state() const {
    if (tally_.stuck > 0) return State::stuck;
    if (ended_) return rolling_back() ? State::compensated : State::completed;
    return rolling_back() || ending_ ? State::compensating : State::running;
  }
  // Whether any attempt has ever gone wrong.
  [[nodiscard]] bool troubled_before() const { return troubled_before_; }
  [[nodiscard]] bool rolling_back() const { return static_cast<bool>(rollback_); }
  [[nodiscard]] bool past_no_return() const { return irreversible_sent_ > 0; }
  // Final, and nothing is left to send.
  [[nodiscard]] bool retired() const { return ended_ && (!extras_ || extras_->notices.empty()); }
  // `never` if there is none, or it has lapsed.
  [[nodiscard]] Time deadline() const {
    if (!definition_->deadline || past_no_return() || rolling_back() || ending_) return never;
    return started_at_ + *definition_->deadline;
  }
  // The lock that it holds or waits for; nothing once it has been final.
  [[nodiscard]] std::optional<std::string_view> lock() const {
    return lock_ && !ending_ ? std::optional{text(*lock_)} : std::nullopt;
  }
  [[nodiscard]] bool admitted() const { return admitted_; }

  [[nodiscard]] const StepProgress& progress(StepIndex step) const { return steps_[step]; }
  [[nodiscard]] std::span<const Task> tasks(StepIndex step) const;
  [[nodiscard]] const std::map<std::uint32_t, Task>& notices() const { return extras().notices; }
  // Null if the task has not begun, or is a notification that has been delivered.
  [[nodiscard]] const Task* find(Address address) const {
    if (address.phase == Phase::notify) return find_notice(address.item);
    if (address.step >= steps_.size() || address.item >= steps_[address.step].task_count) return nullptr;
    return &tasks_[steps_[address.step].first_task + address.item];
  }

  [[nodiscard]] const std::string& handler(Address address) const;
  [[nodiscard]] Duration timeout(Address address) const;

  [[nodiscard]] std::optional<Value> output_of(StepIndex step) const override;
  // Evaluates for the task at `address`, if one is given.
  [[nodiscard]] Result<Value> evaluate(const definition::Expression& expression, std::optional<Address> address,
                                       Workspace& workspace) const;
  [[nodiscard]] Result<Value> input_of(Address address, Workspace& workspace) const;
  [[nodiscard]] std::optional<Value> signal_for(StepIndex step) const;

  [[nodiscard]] Value value(Span span) const { return span ? Value::trusted(text(span)) : Value{}; }
  [[nodiscard]] Record record_at(Span span) const;
  template <typename Kind>
  [[nodiscard]] Kind record_at(Span span) const {
    return decode_as<Kind>(text(span));
  }
  [[nodiscard]] std::optional<Cause> rollback_cause() const;
  // The latest ending, even if a late answer has reopened the saga since.
  [[nodiscard]] std::optional<record::Ended> ending() const;

  // Forgets the middle of each long run of retries, so that a saga that retries for ever stays small.
  // Says whether it rewrote the journal.
  bool compact();
  // Gives spare memory back if it is about to wait for long: for a signal, a deferred answer, a sleep or its lock.
  void shrink_if_waiting();
  // Of a small saga, which is about to be used.
  void prefetch_parts() const;

 private:
  friend class Rules;
  class Fold;
  struct Fanout;
  // What most sagas never need.
  struct Extras {
    std::map<std::uint32_t, Task> notices;
    std::vector<std::pair<StepIndex, Span>> signals;
    std::vector<std::unique_ptr<Fanout>> fanouts;  // By step; each is made when first needed.
  };

  [[nodiscard]] std::string_view text(Span span) const { return {journal_.data() + span.offset, span.size}; }
  [[nodiscard]] Task& task(Address address) {
    const Task* found = find(address);
    invariant(found != nullptr, "only a task that has begun is changed");
    return const_cast<Task&>(*found);
  }
  [[nodiscard]] const Extras& extras() const;
  [[nodiscard]] Extras& extras_to_change() const;
  [[nodiscard]] const Task* find_notice(std::uint32_t number) const;
  [[nodiscard]] Fanout& fanout(StepIndex step) const;
  void forget_memo(StepIndex step);

  // `bytes` are the record as it is stored.
  void append(Duration at, const Record& record, std::string_view bytes);
  void lengthen_journal(std::string_view bytes);
  void fold(Duration at, const Record& record, Span bytes);
  void fold_from(std::size_t offset);

  // Every change to a task goes through here, which keeps the tallies true.
  void change(Address address, Task& task, auto&& edit) {
    const Tally before = Tally::of(task);
    const bool sent_before = task.action.sent;
    edit(task);
    if (address.phase == Phase::notify) return;
    count(address.step, Tally::of(task) - before);
    if (task.action.sent != sent_before && definition_->steps[address.step].irreversible()) {
      irreversible_sent_ += sent_before ? -1 : +1;
    }
  }
  void count(StepIndex step, const Tally& more) {
    steps_[step].tally += more;
    tally_ += more;
  }

  const Definition* definition_;
  std::string journal_;
  std::vector<StepProgress> steps_;
  std::vector<Task> tasks_;
  mutable std::unique_ptr<Extras> extras_;

  std::uint64_t origin_ = 0;
  Serial serial_ = 0;
  Time started_at_;
  Time updated_at_;
  Span id_, input_, meta_;
  std::optional<Span> lock_;
  Span rollback_, ending_;  // Their records.
  std::uint32_t version_ = 0;
  std::uint32_t notices_made_ = 0;

  Tally tally_;
  std::int32_t steps_waiting_ = 0;
  std::int32_t irreversible_sent_ = 0;
  std::uint32_t mishap_bytes_ = 0;
  std::uint32_t records_ = 0;
  std::uint32_t records_when_compacted_ = 0;
  bool admitted_ = false;
  bool ended_ = false;
  bool contradicted_ = false;
  bool troubled_before_ = false;
};

}  // namespace skald::saga
