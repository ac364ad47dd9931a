// What the ledger knows of one saga: its plan, its input, and what crossed the wire. It shares no logic with the rules.
//
// The wire does not show when a timer fires or what a restart forgot. So a fact is known `surely` or `perhaps`, and
// each check uses the side that gives the orchestrator the benefit of the doubt.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "orchestrator/saga/terms.hpp"
#include "tests/sim/climate.hpp"
#include "tests/sim/findings.hpp"
#include "tests/sim/plan.hpp"

namespace skald::sim {

using saga::CauseCode;
using saga::Phase;
using saga::State;
using saga::Status;

using ConnectionId = std::uint32_t;  // Zero for none.

// As the manual gives them.
inline constexpr std::uint32_t default_attempts = 10;
inline constexpr Duration claim_window = 2s;
inline constexpr Duration lost_worker_notice = 5s;

// The moment that the ledger has read up to.
struct Moment {
  Time now;
  std::uint32_t epoch = 0;
  Time resumed_at;
  bool complete = true;  // False once a crash has swallowed something that the orchestrator had already acted on.
  Sights& sights;
};

class Account;
struct Call;
struct Task;

struct Sending {
  Account* account;
  Task* task;  // Null for a notification.
  Call* call;
  Phase phase;
  std::size_t handler;
  std::uint32_t attempt, round, epoch;
  ConnectionId holder;
  Time sent_at;
  Duration timeout;
  std::string result;

  // The orchestrator surely waits for its answer until the first, and surely not after the second.
  Time ends_from = sent_at + timeout, ends_by = ends_from;
  bool pending = false, perhaps_pending = false;
  bool claimable = false;  // It was surely in flight when the orchestrator stopped.
  bool answered = false, said_ok = false, said_failed = false;
  bool spent = false;  // Its `error` surely counted.
  bool released = false, surely_released = false;
};

// An action, a compensation or a notification.
struct Call {
  std::string key;
  std::vector<Sending*> sendings;
  std::uint32_t round = 0;     // Of a compensation that runs again.
  std::uint32_t forgiven = 0;  // At most so many attempts came before an operator's `retry`.
  std::optional<Time> retried_at;
  bool hurried = false;  // That `retry` surely found it in backoff.
  bool done = false;
  bool refused = false;    // A handler or an operator has said `failed`.
  bool barred = false;     // It must not be sent again without `retry`.
  bool disturbed = false;  // Since the latest sending, one from before a restart has been heard of.

  [[nodiscard]] bool has_reached(std::optional<std::uint32_t> attempts) const {
    return attempts && !sendings.empty() && sendings.back()->attempt >= *attempts;
  }
};

// What the input makes of a step or item before anything is sent.
enum class Fate : std::uint8_t { run, skip, refuse, garble };

struct Task {
  std::size_t step;
  std::uint32_t item;
  Fate fate;
  Value element;
  Call action, compensation;

  Time done_at = never;
  bool surely_counts = false;        // Its `ok` came before it could be given up.
  std::vector<std::string> outputs;  // Of each `ok`; the first is the step's.
  bool result_known = false;
  bool took_effect = false, oversize = false, resolved = false;
  bool perhaps_sent = false;  // It may have been ready at a restart.
  bool cleanly_refused = false;

  bool undone = false;  // At least once.
  std::uint32_t reruns_allowed = 0;
  std::vector<std::string> reruns_owed;  // The `result` of each; empty if that was oversize, and any will do.
};

class Account {
 public:
  // The start request must outlive the account.
  Account(const Plan& plan, Value start, Value summary, const Moment& moment, const scheduler::Policies& policies);
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;

  // account.cpp: what is known.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] Value start() const { return start_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] Time started_at() const { return started_at_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] Time state_since() const { return state_since_; }
  [[nodiscard]] std::optional<std::size_t> stuck_at() const { return stuck_at_; }
  [[nodiscard]] std::size_t latest_step() const { return latest_step_; }  // To have had a command.
  [[nodiscard]] bool has_ended() const { return ending_.has_value(); }
  [[nodiscard]] bool revisited() const { return revisited_; }
  [[nodiscard]] bool has_signal(std::size_t name) const { return signals_.at(name).at != never; }
  // Since when it has been final with nothing left to send; `never` if it is not.
  [[nodiscard]] Time retired_at() const;
  [[nodiscard]] bool surely_in_flight(const Sending& sending) const {
    return surely_awaited(sending) && !sending.pending;
  }
  void grant_lock() { admitted_at_ = moment_.now; }

  // account_commands.cpp: what the orchestrator sends. The handler has had room since `unhindered_since`.
  Sending& sent(Value command, ConnectionId to, Time unhindered_since);

  // account_reports.cpp: what workers say, and what befalls them.
  void claimed(Sending& sending, ConnectionId by);
  void answered(Sending& sending, Value outcome, bool oversize);
  void extended(Sending& sending, bool granted);
  void released(Sending& sending, ConnectionId by);
  void closed(ConnectionId connection);
  void crashed();
  void restarted();

  // account_operators.cpp: what operators ask. `refusal` is empty if the reply was ok.
  void cancelled(std::string_view refusal);
  void signalled(Value request, std::string_view refusal);
  void retried(Value summary);
  void resolved(Value request, std::string_view refusal, Value history);
  void subscribed(Value reply);

  // account_states.cpp: what clients are told.
  void changed(Value summary);
  void told_subscriber();
  void shown(Value summary);
  // Checks that what should have happened by now has.
  void audit() const;

 private:
  struct Notice {
    State state;
    Time at;
    Call call;
  };
  struct Signal {
    Time at = never;
    std::string data;
  };
  // For each step, the earliest time at which it can have begun and finished; `never` if it has not.
  struct Course {
    std::array<Time, most_steps> begun, finished;
  };

  // account.cpp
  void add_tasks(std::size_t step);
  [[nodiscard]] const Step& step_of(const Task& task) const { return plan_.steps[task.step]; }
  [[nodiscard]] Task* find_task(Value message);
  [[nodiscard]] bool perhaps_rolling_back() const { return rolling_back_ || state_ == State::stuck; }
  [[nodiscard]] bool perhaps_past_no_return() const;
  [[nodiscard]] static bool surely_sent(const Task& task);
  [[nodiscard]] bool way_back_is_open() const;
  [[nodiscard]] bool surely_awaited(const Sending& sending) const;
  [[nodiscard]] bool surely_awaited(const Call& call) const;
  [[nodiscard]] bool surely_in_flight(const Call& call) const;
  // The action may have had an effect, and has not been compensated.
  [[nodiscard]] static bool may_stand(const Task& task);
  [[nodiscard]] bool surely_needs_undoing(const Task& task) const {
    return step_of(task).compensation && may_stand(task);
  }
  [[nodiscard]] bool has_grounds(const Task& task, CauseCode code) const;
  [[nodiscard]] bool perhaps_given_up(const Task& task) const;
  [[nodiscard]] Course course() const;
  [[nodiscard]] Time earliest_finish(const Task& task, Time begun) const;
  [[nodiscard]] bool may_be_output(std::size_t step, Value output) const;
  [[nodiscard]] bool may_be_output(const Task& task, Value output) const;

  // account_commands.cpp
  void check_action(const Task& task) const;
  void check_compensation(Task& task, Value command);
  void check_input(const Task& task, Value input) const;
  void check_max_parallel(const Task& task, Phase phase) const;
  void check_attempt(const Sending& sending, Time unhindered_since) const;
  [[nodiscard]] Call& notice_for(Value command);
  void begin_round(Task& task);

  // account_reports.cpp
  void heard_of(Sending& sending);
  void deferred(Sending& sending);
  void action_succeeded(Sending& sending, Value output, bool oversize);
  void compensation_succeeded(const Sending& sending);
  void stop_waiting(Call& call, bool also_for_flights) const;
  [[nodiscard]] Duration pending_timeout(const Sending& sending) const;

  // account_states.cpp
  void check_rollback(Value cause) const;
  void check_stuck(Value cause) const;
  void check_completion(Value summary) const;
  void check_compensated() const;
  void check_reruns() const;
  void check_steps(Value steps) const;
  [[nodiscard]] bool surely_failed(const Task& task) const;

  const Plan& plan_;
  const Moment& moment_;
  const scheduler::Policies& policies_;
  Value start_, input_;
  std::string id_;
  Time started_at_;
  Time admitted_at_;

  std::vector<Task> tasks_;  // In the order of the steps.
  std::bitset<most_steps> expanded_;
  std::deque<Sending> sendings_;
  std::deque<Notice> notices_;
  std::array<Signal, signal_names.words.size()> signals_;

  State state_ = State::running;
  Time state_since_;
  Time notified_at_;
  std::optional<State> ending_;
  std::optional<std::size_t> stuck_at_;
  std::size_t latest_step_ = 0;
  bool announced_ = false;
  bool rolling_back_ = false;
  bool cancelled_ = false;
  bool contradicted_ = false;
  bool revisited_ = false;  // A late `ok` has come since it ended.
  std::uint32_t subscribers_ = 0, untold_subscribers_ = 0;
};

inline std::string_view text_of(Value value) { return value.text().value_or(""); }
inline Time time_of(Value value) { return Time{Duration{value.integer().value_or(0)}}; }

}  // namespace skald::sim
