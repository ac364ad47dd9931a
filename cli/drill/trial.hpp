// Runs one path: stands between the scheduler and the handlers, injects the fault, and judges what follows.
#pragma once

#include <map>

#include "cli/drill/engine.hpp"
#include "cli/drill/path.hpp"
#include "cli/drill/workers.hpp"

namespace skald::cli::drill {

// What all paths have in common.
struct Brief {
  std::shared_ptr<const definition::Definition> definition;
  Payload input;
  std::string check;
  std::map<std::string, Payload> signals;  // Each one's data, by its name.
  std::map<std::string, Payload> answers;  // By step: the output that follows its `pending`.
};

class Trial {
 public:
  Trial(const Brief& brief, const Path& path, Workers& workers);

  Verdict run() &&;

 private:
  // Thrown to end a path whose saga cannot be brought to its end.
  struct Impasse {
    Finding finding;
    bool out_of_touch = false;
  };
  struct Deferred {
    Order order;
    Answer pending;
  };

  // trial.cpp: the saga, as its client and its operator drive it.
  void start();
  bool advance();
  bool attend_to_waits();
  void attend_to(const definition::Step& step);
  bool cancel();
  bool repair();

  // injection.cpp: commands, on their way to the handlers.
  void dispose_of(const Order& order);
  void strike(const Order& order);
  void abandon();
  void deliver(const Order& order);
  void lose_answer(const Order& order);
  void deliver_to_cancelled(const Order& order);
  Answer call(const Order& order, std::string_view remark = {});
  Answer first_answer(const Order& order, std::string_view remark = {});
  Answer await_sequel(const Order& order, const Answer& pending);

  // judgement.cpp
  Answer judged(const Order& order, Answer answer);
  void judge_refusal(const Order& order, const Answer& answer);
  void judge_error(const Order& order, const Answer& answer);
  void judge_ending();
  [[nodiscard]] bool refused_unbidden() const;
  void check();

  template <typename... Parts>
  Result<Payload> tell(const char* op, const Parts&... parts) {
    return engine_.ask(fields("op", op, "id", verdict_.id, parts...));
  }

  // False if the saga has been here before.
  bool visit(const definition::Step& step, std::optional<std::uint64_t> item) {
    if (!visited_.try_emplace({&step, item}, verdict_.visits.size()).second) return false;
    verdict_.visits.push_back({&step, item, past_no_return_});
    past_no_return_ = past_no_return_ || step.irreversible();
    return true;
  }

  [[nodiscard]] const definition::Step& step_of(const Order& order) const { return *steps_.at(order.step()); }
  [[nodiscard]] bool aims_at(const Order& order) const {
    return target_.step != nullptr && order.step() == target_.step->name && order.item() == target_.item;
  }
  [[nodiscard]] Value status() const { return value_of(status_); }
  [[nodiscard]] std::string cause() const {
    return std::string{status()["cause"]["message"].text().value_or("a `when` or `each` came out otherwise")};
  }

  void find(std::string what, std::string_view fix) {
    verdict_.findings.push_back({std::move(what), std::string{fix}});
  }
  void note(std::string subject, std::string result) {
    verdict_.events.push_back({std::move(subject), std::move(result)});
  }
  void note(const Order& order, std::string result, std::string_view remark = {}) {
    note(fmt::format("{} #{}{}{}", label_of(order.handler(), order.item()), order.attempt(), remark.empty() ? "" : ", ",
                     remark),
         std::move(result));
  }

  const Brief& brief_;
  const Fault fault_;
  const Visit target_;
  Workers& workers_;
  Engine engine_;
  Verdict verdict_;
  Payload status_;
  std::map<std::string, const definition::Step*> steps_;
  std::map<std::pair<const definition::Step*, std::optional<std::uint64_t>>, std::size_t> visited_;

  bool struck_ = false;     // The fault has been injected.
  bool abandoned_ = false;  // No further attempt of the target's action reaches its handler.
  bool cancelled_ = false;
  bool repaired_ = false;
  bool past_no_return_ = false;
  std::optional<Order> straggler_;  // Is delivered once the saga has ended.
  std::optional<Deferred> deferred_;

  // By key.
  std::set<std::string> accepted_;
  std::set<std::string> erring_;
  std::map<std::string, Answer> sequels_;
};

}  // namespace skald::cli::drill
