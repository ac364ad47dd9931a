// Shows each record as an event of the history.
#include "orchestrator/saga/report.hpp"

namespace skald::saga {
namespace {

class Event {
 public:
  Event(Writer out, const Saga& saga, Time at) : fields_{out}, saga_{saga} { time("at", at); }

  void operator()(const record::Started& /*started*/) { named("started"); }
  void operator()(const record::Locked& /*locked*/) { named("locked"); }
  void operator()(const record::Skipped& skipped) { named("skipped").step(skipped.step); }
  void operator()(const record::Expanded& expanded) { named("expanded").step(expanded.step); }
  void operator()(const record::Readied& readied) { named("ready").call(readied.call); }
  void operator()(const record::Waiting& waiting) { named("waiting").call(waiting.call).time("due", waiting.due); }
  void operator()(const record::Succeeded& ok) { named("ok").call(ok.call, ok.attempt).payload(ok.output); }
  void operator()(const record::Erred& erred) {
    named("error").call(erred.call, erred.attempt).text("code", faults.of(erred.fault));
    text("message", erred.message).time("due", erred.due);
  }
  void operator()(const record::Deferred& deferred) {
    named("pending").call(deferred.call, deferred.attempt).time("due", deferred.due);
  }
  void operator()(const record::Refused& refused) {
    named("failed").call(refused.call, refused.attempt).text("message", refused.message);
  }
  void operator()(const record::Closed& closed) {
    named("closed").call(closed.call).text("code", effects.of(closed.effect));
    if (closed.cause) text("message", closed.cause->message);
  }
  void operator()(const record::Stuck& stuck) { named("stuck").call(stuck.call).cause(stuck.cause); }
  void operator()(const record::RolledBack& rolled_back) {
    named("rollback").cause(rolled_back.cause);
    if (rolled_back.cause.step) step(*rolled_back.cause.step);
  }
  void operator()(const record::Landed& late) { named("late_ok").call(late.call, late.attempt).payload(late.output); }
  void operator()(const record::LateError& late) { named("late_error").call(late.call, late.attempt); }
  void operator()(const record::Drained& drained) { named("drained").call(drained.call); }
  void operator()(const record::Signalled& signalled) {
    named("signal").text("name", saga_.definition().steps[signalled.step].signal);
    text("message", signalled.reason).payload(signalled.data);
  }
  void operator()(const record::Retried& retried) { named("retry").call(retried.call).text("message", retried.reason); }
  void operator()(const record::Resolved& resolved) {
    named("resolve").call(resolved.call).text("status", statuses.of(resolved.status)).text("message", resolved.reason);
  }
  void operator()(const record::Notified& notified) { named("notify").call(notified.call); }
  void operator()(const record::Ended& ended) {
    named("ended").text("state", states.of(ended.state));
    if (ended.cause) cause(*ended.cause);
  }

 private:
  Event& named(std::string_view event) { return text("event", event); }
  Event& step(StepIndex index) { return text("step", saga_.definition().steps[index].name); }
  Event& cause(const Cause& why) { return text("code", cause_codes.of(why.code)).text("message", why.message); }

  Event& call(Address address, Attempt attempt = {}) {
    if (address.phase != Phase::notify) {
      step(address.step);
      if (saga_.progress(address.step).expanded) fields_.field("index", address.item);
    }
    if (attempt.number > 0) fields_.field("attempt", attempt.number);
    return text("phase", phases.of(address.phase));
  }
  Event& text(std::string_view name, std::string_view words) {
    if (!words.empty()) fields_.field(name, words);
    return *this;
  }
  Event& time(std::string_view name, Time when) {
    if (when != never) fields_.field(name, when.time_since_epoch().count());
    return *this;
  }
  void payload(Value output) {
    if (!output.is_nil()) fields_.field("output", output);
  }

  MapWriter fields_;
  const Saga& saga_;
};

}  // namespace

void write_history(Writer out, const Saga& saga) {
  ListWriter events;
  for (std::string_view rest = saga.journal(); !rest.empty();) {
    const Stamped next = decode(rest);
    const Time at = events.count() == 0 ? saga.started_at() : saga.started_at() + next.at;
    std::visit(Event{events.next(), saga, at}, next.record);
  }
  out.write(events.list());
}

}  // namespace skald::saga
