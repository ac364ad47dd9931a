// The bytes are frames from one connection, one after another, for a scheduler on the store in memory. Tokens cannot be
// guessed, so the text "TOKEN" stands for the latest command's; and a frame that is a number lets so many ms pass.
#include "common/invariant.hpp"
#include "common/log.hpp"
#include "orchestrator/fleet/host.hpp"
#include "orchestrator/scheduler/agenda.hpp"
#include "orchestrator/scheduler/memory_store.hpp"

namespace {

using namespace skald;
using namespace skald::scheduler;

constexpr std::string_view source = R"(
saga: s
deadline: 40s
lock: ${id}
notify: a
steps:
- {name: a, action: a, compensation: a, each: "${has(input.items) ? input.items : [1]}", max_parallel: 2}
- {name: b, signal: b, timeout: 5s, optional: true, after: []}
- {name: c, action: a, pivot: true, after: [a, b], retry: {attempts: 2}}
)";

struct Wire final : Peer {
  std::string token;
  std::ptrdiff_t charged = 0;

  void send(Value message, std::uint32_t /*slot*/) override {
    invariant(Value::parse(message.bytes()).has_value() && message.type() == Type::map, "a message is one map");
    if (message["op"].text() == "command") token = *message["token"].text();
  }
  std::size_t flush() override { return 0; }
  [[nodiscard]] bool streams() const override { return true; }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] bool congested() const override { return false; }
  void charge_requests(std::ptrdiff_t bytes) override { charged += bytes; }
  void charge_replies(std::ptrdiff_t bytes) override { charged += bytes; }
};

class Orchestrator final : private Timers {
 public:
  explicit Orchestrator(std::shared_ptr<Wire> wire) : wire_{std::move(wire)} {
    static const auto definition = definition::compile(source).value();
    host_.handle({op::Define{source, definition}, {wire_, 0, {}}});
  }

  void receive(Value frame) {
    now_ += Duration{frame.natural().value_or(1) % 100'000};
    host_.begin_turn(now_);
    for (const Value message : messages_in(frame)) {
      handle(message);
    }
    host_.expired(agenda_.take_due(now_, SIZE_MAX));
    for (host_.end_turn(); store_.has_results() || host_.has_work(); host_.end_turn()) {
      host_.begin_turn(now_);
      store_.deliver(scheduler_);
    }
  }

  // Whatever was stored must load.
  void reload() {
    host_.drop(0);
    host_.adopt(0, store_, store_.take_over(2));
  }

 private:
  void follow(std::span<const TimerOrder> orders) override { agenda_.follow(orders); }

  void handle(Value bytes) {
    Message message = read_message(bytes);
    Caller caller{wire_, 0, message.ref};
    if (!message.operation) return caller.refuse(message.operation.error());
    if (auto* define = std::get_if<op::Define>(&*message.operation)) {
      const auto compiled = definition::compile(define->source);
      if (!compiled) return caller.refuse(compiled.error());
      define->compiled = *compiled;
    }
    const auto token = std::make_shared<std::string>(wire_->token);
    auto* report = std::get_if<op::Report>(&*message.operation);
    if (report != nullptr && report->token == "TOKEN") report->token = *token;
    host_.handle({std::move(*message.operation), std::move(caller), token, bytes});
  }

  std::shared_ptr<Wire> wire_;
  Time now_{std::chrono::days{20'000}};
  Agenda agenda_;
  MemoryStore store_;
  fleet::Host host_{*this, {}};
  Scheduler& scheduler_ = host_.adopt(0, store_, store_.take_over(1));
};

void check_as_payload(Value value) {
  if (!check_payload(value, "frame")) return;
  const std::string bytes = canonical(value);
  const Result<Value> again = Value::parse(bytes);
  invariant(again && canonical(*again) == bytes && equivalent(value, *again), "a canonical form is its own");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  [[maybe_unused]] static const bool quiet = (log::configure(log::Level::off, log::Format::text), true);
  std::string_view rest{reinterpret_cast<const char*>(data), size};
  const bool one_value = Value::parse(rest).has_value();
  const auto wire = std::make_shared<Wire>();
  {
    Orchestrator orchestrator{wire};
    while (const std::optional<Value> frame = Value::take(rest)) {
      invariant(Value::parse(frame->bytes()).has_value(), "what can be taken can be parsed");
      invariant(one_value == (frame->bytes().size() == size), "only exactly one value is parsed");
      check_as_payload(*frame);
      orchestrator.receive(*frame);
    }
    orchestrator.reload();
  }
  invariant(wire->charged == 0, "all that a connection was charged is refunded");
  return 0;
}
