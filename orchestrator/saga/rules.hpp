// The rules of one saga. Each input appends records to its journal and leaves requests for the scheduler.
// There is no I/O, clock, thread or random source here.
#pragma once

#include <string>
#include <vector>

#include "orchestrator/saga/saga.hpp"

namespace skald::saga {

// How long after a restart a worker may claim a command that was perhaps sent.
inline constexpr Duration claim_window{2'000};

// A call's place in a queue. It may be redeemed only after the records written so far are committed.
struct Ticket {
  Address address;
  std::uint32_t number = 0;
};

bool redeemable(const Saga& saga, Ticket ticket);

struct TimerChange {
  Address address;
  Time from = never;
  Time to = never;
};

// What the rules are told and what they ask for. One serves all sagas in turn, so that its memory is reused.
struct Turn {
  Time now;
  Epoch epoch = 0;

  std::vector<Ticket> tickets;
  std::vector<TimerChange> timers;
  bool got_stuck = false;      // Perhaps anew, so that its state looks unchanged.
  bool steps_put_off = false;  // Call go_on() in a later turn.

  std::vector<StepIndex> steps_to_visit;
  Draft record;
  Workspace workspace;
};

struct Resolution {
  std::string_view step;
  std::optional<std::uint32_t> index;
  Status status{};
  Value output;
  std::string_view reason;
  std::optional<Phase> phase;  // Given, it keeps a repeat from answering for the compensation as well.
};

// Make one for each input.
class Rules {
 public:
  Rules(Saga& saga, Turn& turn) : saga_{saga}, turn_{turn}, was_stuck_{saga.tally_.stuck > 0} {
    turn_.workspace.work = 0;
  }

  // The course of the saga: flow.cpp.
  void start();
  void grant_lock();
  void go_on();
  void pass_deadline();

  // Attempts: attempts.cpp.
  void resume();
  std::optional<Sending> send(Ticket ticket);
  void recall(const Sending& sending);  // It certainly never began.
  void lose(const Sending& sending);    // Its worker has gone.
  void claim(const Sending& sending);
  Result<> extend(const Sending& sending);
  void expire(Address address);
  void shed(Ticket ticket);  // Its handler's breaker is open.

  // Answers: answers.cpp.
  void answer(const Sending& sending, const Outcome& outcome);

  // People: operators.cpp.
  Result<> cancel(std::string_view reason);
  Result<> signal(std::string_view name, Value data, std::string_view reason);
  void retry(std::string_view reason);
  Result<> resolve(const Resolution& resolution);

 private:
  using Step = definition::Step;

  struct Failure {
    CauseCode code;
    std::string message;
  };

  // What the scheduler must hear of, when it changes in a call.
  struct Standing {
    Time due = never;
    std::uint32_t ticket = 0;
    bool ready = false;

    static Standing of(const Call& call) { return {call.due, call.ticket, call.activity == Activity::ready}; }
  };

  [[nodiscard]] const Step& step_of(Address address) const { return saga_.definition().steps[address.step]; }
  [[nodiscard]] const Task& task_of(Address address) const { return saga_.task(address); }
  [[nodiscard]] const Call& call_of(Address address) const { return task_of(address).call(address.phase); }
  [[nodiscard]] bool has_room(StepIndex step) const;
  [[nodiscard]] Result<> check_room_for(Value payload) const;
  [[nodiscard]] std::string kept_of(std::string_view message) const;
  [[nodiscard]] std::vector<Address> open_calls() const;

  // The only two ways in which a saga changes: for good, or in what a restart may forget. In rules.cpp.
  void write(const Record& record);
  void change(Address address, auto edit) {
    Task& task = saga_.task(address);
    Call& call = task.call(address.phase);
    const Standing before = Standing::of(call);
    saga_.change(address, task, [&](Task&) { edit(call); });
    report(address, before, Standing::of(call));
  }
  [[nodiscard]] Standing standing_of(Address address) const {
    const Task* task = saga_.find(address);
    return task == nullptr ? Standing{} : Standing::of(task->call(address.phase));
  }
  void report(Address address, Standing before, Standing after);

  // flow.cpp
  void proceed();
  void visit(StepIndex step) { turn_.steps_to_visit.push_back(step); }
  void visit_all();
  void advance(StepIndex step);
  void begin_items(StepIndex step);
  [[nodiscard]] bool needs_a_break() const;
  bool put_off(Address item);
  void begin_step(StepIndex step);
  void expand(StepIndex step);
  void begin_task(Address address);
  bool passes_conditions(Address address, bool per_item);
  void fail_to_evaluate(Address address, std::string_view key, const Error& error);
  void await(Address address);
  void end();
  void notify();

  // rollback.cpp
  void fail(Address address, const Failure& failure);
  void get_stuck(Address address, const Cause& cause);
  void close(Address address, std::optional<Cause> cause = {});
  void roll_back(const Cause& cause);
  void unwind(StepIndex step);
  void settle(Address address);
  void compensate_if_owed(Address address);

  // attempts.cpp
  [[nodiscard]] bool awaited(const Sending& sending);
  void time_out(Address address);
  void end_in_doubt(Address address, Fault fault, std::string_view message);
  bool finish_without_another_attempt(Address address);
  [[nodiscard]] std::optional<Time> next_attempt_at(Address address) const;
  void defer(Address address);

  // answers.cpp
  void answer_open(const Sending& sending, const Outcome& outcome, bool current);
  void answer_late(const Sending& sending, const Outcome& outcome, bool current);
  void succeed(const Sending& sending, const Outcome& outcome, bool current);
  void land(const Sending& sending, Value output);

  // operators.cpp
  [[nodiscard]] Result<Address> find_open_call(const Resolution& resolution) const;

  Saga& saga_;
  Turn& turn_;
  bool was_stuck_;
};

}  // namespace skald::saga
