// Steering a saga that is under way.
#include "cli/command.hpp"

namespace skald::cli {
namespace {

// Acts on one saga, for a reason that its history keeps, and shows what became of it.
class Intervention : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.text("ID", id, "The saga's id");
    flags.text("--reason TEXT", reason, "Why, for the saga's history");
  }

  Result<> run(Context& context) final {
    return intervene(context.client()).transform([&](const Summary& summary) { context.output.summary(summary); });
  }

 protected:
  std::string id;
  std::string reason;

 private:
  virtual Result<Summary> intervene(Client& client) = 0;
};

class Cancel final : public Intervention {
  Result<Summary> intervene(Client& client) override { return client.cancel(id, reason); }
};

class Retry final : public Intervention {
  Result<Summary> intervene(Client& client) override { return client.retry(id, reason); }
};

class Signal final : public Intervention {
  void declare(Flags& flags) override {
    Intervention::declare(flags);
    flags.text("NAME", name_, "The signal that a step waits for");
    data_.declare(flags, "--data", "That step's output");
  }

  Result<Summary> intervene(Client& client) override {
    return data_.read().and_then([&](const Payload& data) { return client.signal(id, name_, data, reason); });
  }

  std::string name_;
  JsonFlag data_;
};

class Resolve final : public Intervention {
  void declare(Flags& flags) override {
    Intervention::declare(flags);
    flags.text("STEP", step_, "The step that is stuck or open");
    outcome_.declare(flags, names<Status>("ok", "failed"));
    flags.number("--index N", index_, 0, limits::each_items - 1, "The item, for a step with `each`");
    flags.choice("--phase PHASE", phase_, names<Phase>("action", "compensation"), "Refuse unless this is what is open");
  }

  Result<Summary> intervene(Client& client) override {
    return outcome_.read().and_then(
        [&](const Outcome& outcome) { return client.resolve({id, step_, index_, outcome, reason, phase_}); });
  }

  std::string step_;
  std::optional<std::uint32_t> index_;
  std::optional<Phase> phase_;
  OutcomeFlags outcome_;
};

class SendOutcome final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("TOKEN", token_, "From the command that was answered `pending`");
    outcome_.declare(flags, names<Status>("ok", "failed", "error"));
    flags.text("--message TEXT", message_, "What went wrong");
  }

  Result<> run(Context& context) override {
    return outcome_.read(message_)
        .and_then([&](const Outcome& outcome) { return context.client().outcome(token_, outcome); })
        .transform([&] { context.output.say("The outcome is stored.", fields("stored", true)); });
  }

  std::string token_;
  std::string message_;
  OutcomeFlags outcome_;
};

}  // namespace

std::vector<Listing> operator_commands() {
  return {{"cancel", "Roll a saga back", std::make_shared<Cancel>()},
          {"signal", "Send a saga a signal", std::make_shared<Signal>()},
          {"retry", "Try a saga's stuck or failing steps again now", std::make_shared<Retry>()},
          {"resolve", "Answer in place of a step's handler", std::make_shared<Resolve>()},
          {"outcome", "Finish a pending step", std::make_shared<SendOutcome>()}};
}

}  // namespace skald::cli
