#include "tests/saga/rig.hpp"

#include "common/log.hpp"

namespace skald::test {

// As with a socket, that it has closed shows only when something is written to it.
class Rig::Connection final : public scheduler::Peer {
 public:
  Connection(std::string name, std::vector<Delivery>& deliveries) : name_{std::move(name)}, deliveries_{deliveries} {}

  void send(Value message, std::uint32_t /*slot*/) override {
    closed_ = gone;
    if (gone) ++unsent_;
    longest_run = std::max(longest_run, ++run_);
    if (!gone && message["op"].text() != "probe") deliveries_.push_back({name_, Message{message}});
  }
  std::size_t flush() override {
    run_ = 0;
    return std::exchange(unsent_, 0);
  }
  [[nodiscard]] bool streams() const override { return true; }
  [[nodiscard]] bool closed() const override { return closed_; }
  void charge_requests(std::ptrdiff_t /*bytes*/) override {}
  void charge_replies(std::ptrdiff_t /*bytes*/) override {}
  [[nodiscard]] bool congested() const override { return behind; }

  bool gone = false;
  bool behind = false;
  std::size_t longest_run = 0;

 private:
  std::string name_;
  std::vector<Delivery>& deliveries_;
  std::size_t unsent_ = 0;
  std::size_t run_ = 0;
  bool closed_ = false;
};

Rig::Rig() {
  log::configure(log::Level::off, log::Format::text);
  restart();
}

void Rig::send(const std::string& connection, const Message& request) {
  std::shared_ptr<Connection>& peer = connections_[connection];
  if (!peer) peer = std::make_shared<Connection>(connection, deliveries_);
  const auto storage = std::make_shared<const Message>(request);
  scheduler::Message message = scheduler::read_message(storage->value());
  scheduler::Caller caller{peer, 0, message.ref};
  if (!message.operation) return caller.refuse(message.operation.error());
  if (auto* define = std::get_if<scheduler::op::Define>(&*message.operation)) {
    const auto compiled = definition::compile(define->source);
    if (!compiled) throw std::invalid_argument{compiled.error().message};
    define->compiled = *compiled;
  }
  turn([&] { host_->handle({std::move(*message.operation), std::move(caller), storage}); });
}

void Rig::run_until(Time end, bool or_a_delivery) {
  while (agenda_.next() <= end) {
    now_ = std::max(now_, agenda_.next());
    turn([&] { host_->expired(agenda_.take_due(now_, SIZE_MAX)); });
    if (or_a_delivery && !deliveries_.empty()) return;
  }
  now_ = end;
}

void Rig::restart() {
  while (!connections_.empty()) disconnect(connections_.begin()->first);
  held_.clear();
  held_ids_.reset();
  holding_ = false;
  agenda_ = {};
  settings.orchestrator = ++restarts_;
  host_.emplace(static_cast<Timers&>(*this), settings).begin_turn(now_);
  scheduler_ = &host_->adopt(0, *this, store_.take_over(restarts_));
  turn();
}

void Rig::hold_commits(bool held) {
  holding_ = held;
  for (scheduler::Batch& batch : std::exchange(held_, {})) commit(std::move(batch));
  turn();
}

void Rig::hold_fetches(bool held) {
  holding_fetches_ = held;
  if (auto ids = std::exchange(held_ids_, std::nullopt)) fetch(std::move(*ids));
  turn();
}

void Rig::fetch(std::vector<std::string> ids) {
  holding_fetches_ ? void(held_ids_ = std::move(ids)) : store_.fetch(std::move(ids));
}

void Rig::set_leased(bool leased) {
  leased_ = leased;
  turn();
}

void Rig::disconnect(const std::string& connection) {
  connections_.at(connection)->gone = true;
  connections_.erase(connections_.find(connection));
}

void Rig::congest(const std::string& connection, bool congested) { connections_.at(connection)->behind = congested; }

std::size_t Rig::most_in_one_turn(const std::string& worker) const { return connections_.at(worker)->longest_run; }

void Rig::commit(scheduler::Batch batch) {
  holding_ ? held_.push_back(std::move(batch)) : store_.commit(std::move(batch));
}

void Rig::turn(const std::function<void()>& input) {
  for (bool first = true; first || store_.has_results() || host_->has_work(); first = false) {
    host_->begin_turn(now_);
    scheduler_->set_service(leased_ ? scheduler::Service::leased : scheduler::Service::lapsed);
    store_.deliver(*scheduler_);
    if (first && input) input();
    host_->end_turn();
  }
}

}  // namespace skald::test
