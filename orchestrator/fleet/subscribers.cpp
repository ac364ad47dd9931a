#include "orchestrator/fleet/subscribers.hpp"

#include <algorithm>
#include <set>

#include "common/limits.hpp"

namespace skald::fleet {

class Subscribers::Subscriber final : public scheduler::Intermediary {
 public:
  Subscriber(const Caller& caller, std::string_view id)
      : Intermediary{caller.peer()}, ref_{caller.ref().bytes()}, id_{id} {}

  void send(Value message, std::uint32_t /*slot*/) override {
    if (ended_) return;
    behind().send(Value::trusted(scheduler::with_ref(message, Value::trusted(ref_))), 0);
    ended_ = message["op"].text() != "change";
  }
  [[nodiscard]] bool streams() const override { return true; }
  [[nodiscard]] bool closed() const override { return ended_ || behind().closed(); }

  void end() { ended_ = true; }
  [[nodiscard]] const std::string& id() const { return id_; }
  using Intermediary::behind;

  bool confirmed = false;  // Its last renewal was answered `ok`.

 private:
  std::string ref_;
  std::string id_;
  bool ended_ = false;
};

Result<std::shared_ptr<scheduler::Peer>> Subscribers::add(const Caller& caller, std::string_view id) {
  const std::string_view ref = caller.ref().bytes();
  if (!caller.peer()->streams()) return refuse(Code::bad_request, "subscribe needs a DEALER socket");
  if (ref.size() > limits::name_bytes) {
    return refuse(Code::too_large, "a subscription's ref is over the limit of {} bytes", limits::name_bytes);
  }
  Name name{caller.peer().get(), ref};
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    if (auto same = found->second.lock(); same && same->id() == id && !same->closed()) return same;
    remove(caller);
  }
  if (by_name_.size() >= limits::subscriptions) {
    std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
  }
  if (by_name_.size() >= limits::subscriptions) {
    return refuse(Code::overloaded, "the limit of {} subscriptions is reached", limits::subscriptions);
  }
  auto subscriber = std::make_shared<Subscriber>(caller, id);
  by_name_[std::move(name)] = subscriber;
  return subscriber;
}

// In a renewal that one partition refused, another may have told of a gap, and the subscriber never heard that.
Merge Subscribers::renew(const std::shared_ptr<scheduler::Peer>& subscriber) {
  const auto ours = std::static_pointer_cast<Subscriber>(subscriber);
  return [ours, unbroken = std::exchange(ours->confirmed, false)](std::span<const Value> replies, MapWriter& fields) {
    ours->confirmed = true;
    const auto existed = [](Value reply) { return reply["existing"].boolean() == true; };
    if (unbroken && std::ranges::all_of(replies, existed)) fields.field("existing", true);
  };
}

void Subscribers::remove(const Caller& caller) {
  const auto entry = by_name_.extract({caller.peer().get(), std::string{caller.ref().bytes()}});
  if (const std::shared_ptr<Subscriber> subscriber = entry ? entry.mapped().lock() : nullptr) subscriber->end();
}

void Subscribers::probe(Value message) {
  std::set<const scheduler::Peer*> probed;
  std::erase_if(by_name_, [&](const auto& entry) {
    const std::shared_ptr<Subscriber> subscriber = entry.second.lock();
    if (subscriber && probed.insert(&subscriber->behind()).second) {
      subscriber->behind().send(message, 0);
      subscriber->flush();
    }
    return !subscriber || subscriber->closed();
  });
}

}  // namespace skald::fleet
