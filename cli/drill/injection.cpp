// What becomes of each command: it is delivered, unless the fault has it lost, held up, repeated or refused.
#include "cli/drill/trial.hpp"

namespace skald::cli::drill {

using saga::Phase;
using saga::Status;

void Trial::dispose_of(const Order& order) {
  const bool acts = order.phase() == Phase::action;
  if (acts) visit(step_of(order), order.item());
  if (!aims_at(order)) return deliver(order);
  if (acts && !std::exchange(struck_, true)) return strike(order);
  if (acts && abandoned_) return note(order, "lost on its way");
  if (!acts && fault_ == Fault::repeated_compensation && order.attempt() == 1) return lose_answer(order);
  deliver(order);
}

void Trial::strike(const Order& order) {
  switch (fault_) {
    case Fault::refusal:
      note(order, "failed, by the drill and without calling the handler");
      return engine_.report(order, {Status::failed, "refused by skald drill"});
    case Fault::lost_request: return note(order, "lost on its way");
    case Fault::lost_answer: return lose_answer(order);
    case Fault::repeat: straggler_ = order; return deliver(order);
    case Fault::compensation_alone: note(order, "lost on its way"); return abandon();
    case Fault::late_action:
      straggler_ = order;
      note(order, "held up on its way");
      return abandon();
    case Fault::repeated_compensation: lose_answer(order); return abandon();
    case Fault::cancel: return cancel() ? deliver_to_cancelled(order) : deliver(order);
    case Fault::none:
    case Fault::no_signal: return;
  }
}

// Leads to the target's compensation. An optional step gets there by running out of attempts, and the saga goes on.
void Trial::abandon() { abandoned_ = target_.step->optional || cancel(); }

void Trial::deliver(const Order& order) { engine_.report(order, judged(order, call(order))); }

void Trial::lose_answer(const Order& order) {
  judged(order, call(order));
  verdict_.events.back().result += "; this answer is lost";
}

// A pending action is compensated at once, so its real answer is taken only after that.
void Trial::deliver_to_cancelled(const Order& order) {
  const Answer answer = first_answer(order);
  engine_.report(order, answer);
  if (answer.status == Status::pending) deferred_ = {order, answer};
}

Answer Trial::call(const Order& order, std::string_view remark) {
  const Answer answer = first_answer(order, remark);
  return answer.status == Status::pending ? await_sequel(order, answer) : answer;
}

Answer Trial::first_answer(const Order& order, std::string_view remark) {
  Result<Answer> answer = workers_.call(order);
  note(order, answer ? answer->described() : "no answer", remark);
  if (answer) return *std::move(answer);
  throw Impasse{{answer.error().message, "Find out why it hangs or has gone. If it is only slow, raise --patience."},
                true};
}

Answer Trial::await_sequel(const Order& order, const Answer& pending) {
  if (const auto given = brief_.answers.find(order.step()); given != brief_.answers.end()) {
    note(order, "ok, from --answer", "later");
    return {Status::ok, {}, given->second};
  }
  if (const auto sequel = workers_.sequel_of(pending)) {
    note(order, sequel->described(), "later");
    return sequels_[order.key()] = *sequel;
  }
  // A key needs only one real answer, and a cancelled action none.
  if (const auto earlier = sequels_.find(order.key()); earlier != sequels_.end()) return earlier->second;
  if (cancelled_ && order.phase() == Phase::action) return {Status::error};
  throw Impasse{{fmt::format("{} answered pending, and nothing more in {}", order.handler(),
                             format_duration(workers_.patience())),
                 fmt::format("Send the outcome to the drill's --listen endpoint, or have the drill answer in its "
                             "place with --answer {}=JSON.",
                             order.step())},
                true};
}

}  // namespace skald::cli::drill
