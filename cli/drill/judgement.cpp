// What makes a path fail: an answer that breaks the rules, a wrong ending, or the check handler's word.
#include "cli/drill/trial.hpp"

namespace skald::cli::drill {
namespace {

using definition::Step;
using saga::Phase;
using saga::Status;

// Backoffs take no time here, so without this a handler that always errs would be called for ever.
constexpr std::uint64_t most_attempts = 10;
constexpr std::uint64_t check_attempts = 3;

constexpr std::string_view used_up_fix =
    "Every path starts a saga with the same input, so stock, credit or a unique name can run out. Give the handlers "
    "more, or have the check handler clear each saga's data once it has judged them.";

}  // namespace

Answer Trial::judged(const Order& order, Answer answer) {
  if (answer.status == Status::ok) accepted_.insert(order.key());
  if (answer.status == Status::failed) judge_refusal(order, answer);
  if (answer.status == Status::error) judge_error(order, answer);
  return answer;
}

void Trial::judge_refusal(const Order& order, const Answer& answer) {
  const std::string what = fmt::format("{} answered {}", order.handler(), answer.described());
  if (order.phase() == Phase::notify) return;
  if (order.phase() == Phase::compensation) {
    throw Impasse{{what,
                   "A compensation that fails leaves its saga stuck. Answer ok if there is nothing to undo, "
                   "or it is undone already, and error for a passing fault."}};
  }
  verdict_.visits[visited_.at({&step_of(order), order.item()})].refused = true;
  if (accepted_.contains(order.key())) {
    find(what + ", under a key that it had answered ok",
         "`failed` promises that nothing has taken effect. Answer a repeat as the first time: the barrier does so.");
  } else if (aims_at(order) && !target_.refused) {
    find(what + ", though it accepted the plain path", used_up_fix);
  }
}

void Trial::judge_error(const Order& order, const Answer& answer) {
  std::uint64_t limit = most_attempts;
  if (order.phase() != Phase::notify) {
    const Step& step = step_of(order);
    const auto& policy = order.phase() == Phase::action ? step.retry : step.compensation_retry;
    limit = std::min<std::uint64_t>(limit, policy.attempts.value_or(limit));
  }
  if (order.attempt() < limit) return;
  Finding finding{
      fmt::format("{} still answered {} (attempt {})", order.handler(), answer.described(), order.attempt()),
      aims_at(order) ? std::string{likely_fix(fault_)}
                     : "An error is only for a fault that passes. Mend the handler, or what it needs."};
  if (!erring_.insert(order.key()).second) {
    throw Impasse{{fmt::format("the drill gave up on {}, and left the saga unfinished", order.handler())}};
  }
  verdict_.findings.push_back(std::move(finding));
}

void Trial::judge_ending() {
  if (verdict_.failed()) return;
  if (status()["cause"]["code"].text() == "expression") {
    find(cause(),
         "An output lacks what the definition reads from it, or the input does. A repeat must give the "
         "same output as the first attempt, and a skipped step gives nil.");
  } else if (fault_ == Fault::none && verdict_.state != "completed") {
    find(fmt::format("the saga was rolled back with no fault injected: {}", cause()),
         "The drill needs an --input, and data, with which the saga completes.");
  } else if (fault_ != Fault::none && !struck_) {
    find(fmt::format("the saga did not come to this step, as it had on the plain path: {}", cause()), used_up_fix);
  } else if (refused_unbidden()) {
    find(fmt::format("a step that accepted the plain path rolled this one back: {}", cause()), used_up_fix);
  }
}

// Such a rollback would hide what the fault has done. Without an optional step, though, a later one may well refuse.
bool Trial::refused_unbidden() const {
  const Value why = status()["cause"];
  if (why["code"].text() != "failed" || target_.step->optional) return false;
  return fault_ != Fault::refusal || why["step"].text() != target_.step->name;
}

void Trial::check() {
  const Payload input = fields("id", verdict_.id, "state", verdict_.state, "input", brief_.input.data());
  Answer answer{Status::error};
  for (std::uint64_t attempt = 1; attempt <= check_attempts && answer.status == Status::error; ++attempt) {
    answer =
        call(Order{fields("op", "command", "handler", brief_.check, "saga", brief_.definition->name, "id", verdict_.id,
                          "step", "", "phase", "action", "attempt", attempt, "key", verdict_.id + "-check",
                          "timeout_ms", workers_.patience().count(), "input", input.data())});
  }
  if (answer.status == Status::ok) return;
  find(fmt::format("{} answered {}", brief_.check, answer.described()),
       answer.status == Status::failed
           ? likely_fix(fault_)
           : "The check could not judge the data. It answers ok if they are right, and failed if they are wrong.");
}

}  // namespace skald::cli::drill
