#include "cli/drill/trial.hpp"

#include "common/random.hpp"

namespace skald::cli::drill {

using definition::Step;

Trial::Trial(const Brief& brief, const Path& path, Workers& workers)
    : brief_{brief},
      fault_{path.fault},
      target_{path.target},
      workers_{workers},
      engine_{brief.definition},
      verdict_{.path = path, .id = "drill-" + random_id()} {
  for (const Step& step : brief.definition->steps) steps_[step.name] = &step;
}

Verdict Trial::run() && {
  const auto began = std::chrono::steady_clock::now();
  try {
    start();
    while (advance()) {
    }
    judge_ending();
    check();
  } catch (Impasse& impasse) {
    verdict_.findings.push_back(std::move(impasse.finding));
    verdict_.out_of_touch = impasse.out_of_touch;
  }
  verdict_.time = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
  return std::move(verdict_);
}

void Trial::start() {
  const auto started = tell("start", "saga", brief_.definition->name, "input", brief_.input.data());
  if (!started) throw Impasse{{"the saga did not start: " + started.error().message, "Correct --input."}};
}

// Time passes only when nothing else can happen, so no timeout strikes but those that the fault calls for.
bool Trial::advance() {
  while (const auto order = engine_.next_order()) dispose_of(*order);
  if (const auto deferred = std::exchange(deferred_, std::nullopt)) {
    engine_.report(deferred->order, await_sequel(deferred->order, deferred->pending));
    return true;
  }
  status_ = tell("status").value();
  verdict_.state = status()["state"].text().value();
  if (attend_to_waits() || repair() || engine_.skip_ahead()) return true;
  const auto straggler = std::exchange(straggler_, std::nullopt);
  if (straggler) engine_.report(*straggler, call(*straggler, fault_ == Fault::repeat ? "again, late" : "late"));
  return straggler.has_value();
}

bool Trial::attend_to_waits() {
  auto defined = brief_.definition->steps.begin();
  for (const Value shown : status()["steps"].elements()) {
    const Step& step = *defined++;
    const bool waits = step.kind != definition::StepKind::action && shown["state"].text() == "pending";
    if (!waits || !visit(step, std::nullopt)) continue;
    attend_to(step);
    return true;
  }
  return false;
}

void Trial::attend_to(const Step& step) {
  if (&step == target_.step) {
    struck_ = true;
    if (fault_ == Fault::no_signal) return note("signal " + step.signal, "withheld until its timeout");
    if (cancel()) return;
  }
  if (step.kind == definition::StepKind::sleep) return note("sleep " + step.name, "skipped");
  const auto data = brief_.signals.find(step.signal);
  if (data == brief_.signals.end()) {
    if (step.optional && step.timeout) return note("signal " + step.signal, "not given, and not needed");
    throw Impasse{{fmt::format("the step {} waits for the signal {}", step.name, step.signal),
                   fmt::format("Give its data with --signal {}=JSON.", step.signal)}};
  }
  const auto sent = tell("signal", "name", step.signal, "data", data->second.data());
  note("signal " + step.signal, sent ? "sent" : sent.error().message);
}

bool Trial::cancel() {
  const auto cancelled = tell("cancel", "reason", "skald drill");
  note("cancel", cancelled ? "accepted" : "too late");
  return cancelled_ = cancelled.has_value();
}

// Where the fault itself leaves the saga stuck, as the rules say it must, the drill does as an operator would.
bool Trial::repair() {
  if (verdict_.state != "stuck") return false;
  const bool our_doing = struck_ && !verdict_.failed() && status()["cause"]["step"].text() == target_.step->name;
  if (!our_doing || std::exchange(repaired_, true)) {
    throw Impasse{{fmt::format("the saga is stuck: {}", cause()),
                   "A compensation, or a step after the pivot, must succeed in the end. Move whatever can refuse "
                   "before the pivot, or make that step optional."}};
  }
  const auto data = brief_.signals.find(target_.step->signal);
  const bool resolves = data != brief_.signals.end();
  const auto done = resolves
                        ? tell("resolve", "step", target_.step->name, "status", "ok", "output", data->second.data())
                        : tell("retry");
  note(resolves ? "resolve" : "retry", done ? "the saga was stuck, as this fault must leave it" : done.error().message);
  return true;
}

}  // namespace skald::cli::drill
