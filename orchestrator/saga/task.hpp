// A task is one step, or one item of a step with `each`. It makes up to two calls: its action and its compensation.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/time.hpp"
#include "orchestrator/saga/terms.hpp"

namespace skald::saga {

// Bytes of the journal. Unlike a view, it survives the journal's growth.
struct Span {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  explicit operator bool() const { return size != 0; }
};

enum class Activity : std::uint8_t {
  idle,
  ready,      // Waits for a worker.
  unclaimed,  // Perhaps sent before a restart; waits for a worker to say so.
  in_flight,
  pending,  // Waits for a deferred answer, a signal or the end of a sleep.
  backoff,
};

enum class Verdict : std::uint8_t { none, ok, closed, stuck };

struct Call {
  Time due = never;            // When the activity times out.
  Attempt attempt;             // The latest that is known to have been sent.
  std::uint32_t forgiven = 0;  // Attempts made before an operator's last `retry`.
  std::uint32_t round = 0;
  std::uint32_t ticket = 0;  // Changes each time the call becomes ready, which voids its older places in the queue.
  std::uint32_t ticket_in_flight = 0;
  Activity activity = Activity::idle;
  Verdict verdict = Verdict::none;
  bool sent = false;      // Perhaps.
  bool repeated = false;  // Perhaps sent more than once.
  bool refused = false;   // Some attempt has answered `failed`.

  [[nodiscard]] bool begun() const { return activity != Activity::idle || verdict != Verdict::none; }
  [[nodiscard]] bool under_way() const { return activity != Activity::idle && verdict == Verdict::none; }
  [[nodiscard]] bool open() const { return under_way() || verdict == Verdict::stuck; }
  [[nodiscard]] bool flying() const { return activity == Activity::in_flight || activity == Activity::unclaimed; }

  // Whether this is the attempt whose answer the call is waiting for.
  [[nodiscard]] bool awaits(const Sending& sending) const {
    const bool waiting =
        activity == Activity::in_flight ? ticket_in_flight == sending.ticket : activity == Activity::pending;
    return waiting && attempt == sending.attempt && round == sending.round;
  }

  void become(Activity next, Time until = never) {
    activity = next;
    due = until;
    if (next == Activity::ready) ++ticket;
  }
};

// What only a task that has met trouble needs.
struct Mishaps {
  struct Answer {
    Phase phase;
    std::uint32_t round;
    Attempt attempt;
    Status status;
  };
  std::vector<Answer> answers;
  std::vector<Span> reruns;  // Outputs that came after the compensation was sent; each is owed another round.
  // The records that say why, for the action and for the compensation.
  struct Reasons {
    Span error;
    Span refusal;
    Span verdict;
  };
  Reasons action;
  Reasons compensation;
};

struct Task {
  Call action;
  Call compensation;
  Span item;  // For a notification, the summary.
  Span output;
  Span result;  // What the compensation is told of the action's output.
  Attempt succeeded_by;
  Effect effect = Effect::none;
  bool compensable = false;
  std::unique_ptr<Mishaps> mishaps;

  [[nodiscard]] Call& call(Phase phase) { return phase == Phase::compensation ? compensation : action; }
  [[nodiscard]] const Call& call(Phase phase) const { return phase == Phase::compensation ? compensation : action; }

  [[nodiscard]] Mishaps::Reasons reasons(Phase phase) const {
    if (!mishaps) return {};
    return phase == Phase::compensation ? mishaps->compensation : mishaps->action;
  }

  // Whether the sending has answered before, with `status` if one is given.
  [[nodiscard]] bool has_answered(const Sending& sending, std::optional<Status> status = {}) const {
    const Phase phase = sending.address.phase;
    if (phase == Phase::action && succeeded_by == sending.attempt && status.value_or(Status::ok) == Status::ok) {
      return true;
    }
    return mishaps && std::ranges::any_of(mishaps->answers, [&](const Mishaps::Answer& answer) {
             return answer.attempt == sending.attempt && answer.phase == phase && answer.round == sending.round &&
                    answer.status == status.value_or(answer.status);
           });
  }

  // Perhaps, in this round or an earlier one.
  [[nodiscard]] bool compensation_has_left() const { return compensation.sent || compensation.round > 0; }
  [[nodiscard]] bool owes_compensation() const {
    const bool undone = compensation.verdict == Verdict::ok && (!mishaps || mishaps->reruns.empty());
    return compensable && effect != Effect::none && !undone;
  }
  // Nothing of it is left for a rollback to wait for.
  [[nodiscard]] bool clear() const { return !action.open() && !owes_compensation(); }
  // The steps after it may go on.
  [[nodiscard]] bool finished() const {
    return action.verdict == Verdict::ok || (action.verdict == Verdict::closed && clear());
  }
  [[nodiscard]] bool active() const { return action.open() || compensation.open(); }
  // It counts towards `max_parallel`. An attempt that was overtaken is still running, and its compensation may follow.
  [[nodiscard]] bool busy() const { return active() || action.activity != Activity::idle; }
};

// Counts over tasks, kept up to date so that no decision has to visit all 10,000 items of a step.
struct Tally {
  std::int32_t unfinished = 0;
  std::int32_t unclear = 0;
  std::int32_t active = 0;
  std::int32_t busy = 0;
  std::int32_t stuck = 0;

  static Tally of(const Task& task) {
    const bool stuck = task.action.verdict == Verdict::stuck || task.compensation.verdict == Verdict::stuck;
    return {!task.finished(), !task.clear(), task.active(), task.busy(), stuck};
  }

  Tally operator-(const Tally& other) const {
    return {unfinished - other.unfinished, unclear - other.unclear, active - other.active, busy - other.busy,
            stuck - other.stuck};
  }
  void operator+=(const Tally& more) {
    unfinished += more.unfinished;
    unclear += more.unclear;
    active += more.active;
    busy += more.busy;
    stuck += more.stuck;
  }
};

}  // namespace skald::saga
