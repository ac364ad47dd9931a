// An orchestrator knows a repeat only while it retains the saga. The receipt covers the time after that.
#include "common/text.hpp"
#include "worker/plugins/gateway/line.hpp"

namespace skald::gateway {
namespace {

using events::Session;

// About 100 seconds, by the default backoff.
constexpr std::uint32_t attempts_to_find_saga = 10;

class Passage {
 public:
  Passage(Line& line, const events::SagaLink& link, const Command& command)
      : line_{line}, client_{line.client.value()}, link_{link}, command_{command} {}

  // Nothing is put in doubt while no orchestrator serves.
  Result<> run() {
    const auto health = client_.health();
    if (!health) return pass_on(health);
    if (!health->serving) return refuse(Code::unavailable, "the orchestrator is not serving");
    const auto receipt = line_.bus.write([this](const Session& session) { return take_receipt(session); });
    if (!receipt) return pass_on(receipt);
    if (receipt->finished) return {};

    const Duration retention{health->retention_ms};
    const bool remembered = receipt->fresh || receipt->age < retention / 2;
    Result<> sent = remembered ? send() : send_late(*receipt, retention);
    const bool no_effect = !sent && receipt->fresh && sent.error().code != Code::unavailable;
    if (!sent && !no_effect) return sent;
    const Result<> noted = line_.bus.write([&](const Session& session) {
      sent ? finish_receipt(session) : withdraw_receipt(session, *receipt);
      return Result<>{};
    });
    return sent ? noted : sent;
  }

 private:
  struct Receipt {
    bool finished = false;
    bool fresh = false;  // This attempt has made it.
    Time sent_at;
    Duration age{};
  };

  [[nodiscard]] Result<Receipt> take_receipt(const Session& session) const {
    if (const Result<> ours = check_bus(session, link_); !ours) return pass_on(ours);
    const std::string key = receipt_of(session, command_.key());
    const Time now = session.now();
    events::Transaction transaction{session.keys};
    transaction.expect("", "GET", key);
    transaction.call("SET", key, now.time_since_epoch().count());
    if (transaction.commit(session)) return Receipt{.fresh = true, .sent_at = now};
    const redis::Reply stored = session.ask("GET", key);
    if (stored.text() == done) return Receipt{.finished = true};
    if (stored.is_nil()) return refuse(Code::unavailable, "another attempt is under way");
    const Time sent_at{Duration{stored.number()}};
    return Receipt{.sent_at = sent_at, .age = now - sent_at};
  }

  void finish_receipt(const Session& session) const {
    events::Transaction transaction{session.keys};
    mark_done(transaction, receipt_of(session, command_.key()), line_.memory);
    transaction.commit(session);
  }

  // Unless an attempt that overlapped with this one has finished it.
  void withdraw_receipt(const Session& session, const Receipt& receipt) const {
    const std::string key = receipt_of(session, command_.key());
    events::Transaction transaction{session.keys};
    transaction.expect(std::to_string(receipt.sent_at.time_since_epoch().count()), "GET", key);
    transaction.call("DEL", key);
    transaction.commit(session);
  }

  Result<> send() {
    const auto dropped = [](const Summary& /*summary*/) {};
    if (signal_ != link_.signals.end()) {
      return client_.signal(id_, signal_->second, command_.input(), fmt::format("the event {}", event_.type))
          .transform(dropped);
    }
    Meta meta = meta_of(command_);
    meta[events::cause_in_meta] = event_.id;
    meta[events::hops_in_meta] = std::to_string(event_.hops);
    return client_.start({link_.saga, id_, command_.input(), std::move(meta)}).transform(dropped);
  }

  // The saga that an earlier attempt may have reached could have ended and expired by now.
  Result<> send_late(const Receipt& receipt, Duration retention) {
    const auto status = client_.status(id_);
    if (!status && status.error().code != Code::not_found) return pass_on(status);
    if (status && signal_ != link_.signals.end() && status->started_at < receipt.sent_at + retention) return send();
    if (status && signal_ == link_.signals.end() && status->saga == link_.saga &&
        status->fields.data()["meta"][events::cause_in_meta].as<std::optional<std::string_view>>() == event_.id) {
      return {};
    }
    return refuse(Code::too_late,
                  "it was perhaps sent {} ago, and the saga {} is not known now; if it took no effect, publish it "
                  "again under a new id",
                  format_duration(receipt.age), quote(id_));
  }

  Line& line_;
  Client& client_;
  const events::SagaLink& link_;
  const Command& command_;
  Event event_ = command_.event().value();
  std::string id_ = link_.id_in(event_.flow);
  std::map<std::string, std::string>::const_iterator signal_ = link_.signals.find(std::string{event_.type});
};

}  // namespace

Outcome pass_inward(Line& line, const events::SagaLink& link, const Command& event) {
  const Result<> passed = Passage{line, link, event}.run();
  if (passed) return ok();
  const auto& [code, message] = passed.error();
  switch (code) {
    case Code::unknown_saga:
    case Code::forbidden:
    case Code::overloaded:
    case Code::unavailable: return error(message);
    // A signal may be ahead of a start that comes by another way.
    case Code::not_found: return event.attempt() < attempts_to_find_saga ? error(message) : failed(message);
    default: return failed(message);
  }
}

}  // namespace skald::gateway
