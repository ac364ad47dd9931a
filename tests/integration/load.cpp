#include "tests/integration/load.hpp"

#include <stdexcept>

namespace skald::test {
namespace {

using namespace std::chrono_literals;

bool is_declined(std::string_view id) { return id.ends_with('3') || id.ends_with('7'); }

// What cannot be sent is lost, as it would be on a broken connection.
void offer(Socket& socket, const Message& message) {
  socket.send_frames({std::string{message.value().bytes()}}, 100ms);
}

void keep_at(const std::function<bool()>& step) {
  for (const Time deadline = wall_clock() + patience; !step();) {
    if (wall_clock() > deadline) throw std::runtime_error{"the orders make no progress"};
  }
}

}  // namespace

void Load::run(std::size_t starts) {
  const std::size_t goal = acknowledged_.size() + starts;
  keep_at([&] {
    start_more();
    work();
    return acknowledged_.size() >= goal;
  });
}

void Load::start_more() {
  while (const auto reply = client_.try_to_receive(0ms)) {
    if (reply->verdict() == "ok") acknowledged_.insert((*reply)["id"]);
    if (unanswered_ > 0) --unanswered_;
  }
  if (unanswered_ > 0 && wall_clock() < given_up_at_) return;
  std::vector<Message> starts(16, "start saga=order");
  for (Message& start : starts) start.with("id", fmt::format("order-{}", ++made_));
  offer(client_, batch_of(starts));
  unanswered_ = starts.size();
  given_up_at_ = wall_clock() + 500ms;
}

void Load::work() {
  if (wall_clock() >= hello_due_) {
    offer(worker_, batch_of({hello()}));
    hello_due_ = wall_clock() + 100ms;
  }
  while (const auto message = worker_.try_to_receive(1ms)) {
    if ((*message)["op"] == "command") obey(*message);
    if (message->verdict() == "ok") receipts_.insert((*message)["ref"]);
  }
}

void Load::obey(const Message& command) {
  const std::string call = command["id"] + ' ' + command["handler"];
  if (receipts_.contains(call)) faults_.push_back(call + " was sent again after its outcome was acknowledged");
  if (keys_.emplace(call, command["key"]).first->second != command["key"]) faults_.push_back(call + " has two keys");
  const bool declines = command["handler"] == "payment.charge" && is_declined(command["id"]);
  Message outcome{declines ? "outcome status=failed" : "outcome status=ok"};
  offer(worker_, outcome.with("token", command.at("token")).with("ref", call));
}

Words Load::finish() {
  Socket auditor{endpoint_};
  for (const std::string& id : acknowledged_) {
    keep_at([&] {
      const Message status = auditor.ask("status id=" + id);
      const bool over = status.verdict() == "not_found" || status["state"].ends_with("ed");
      over ? audit(id, status) : work();
      return over;
    });
  }
  return faults_;
}

void Load::audit(const std::string& id, const Message& status) {
  if (status["state"] != (is_declined(id) ? "compensated" : "completed")) {
    faults_.push_back(id + " is " + shown(status.value()));
  }
  const auto called = [&](const char* handler) { return keys_.contains(id + handler); };
  if (!called(" stock.reserve") || !called(" payment.charge") || called(" stock.release") != is_declined(id)) {
    faults_.push_back(id + " ran the wrong handlers");
  }
}

}  // namespace skald::test
