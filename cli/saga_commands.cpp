// Starting sagas and looking at them.
#include "cli/command.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

class WaitFlags {
 public:
  void declare(Flags& flags) {
    flags.boolean("--wait", wait_, "Wait until the saga is final or stuck");
    flags.duration("--wait-for DURATION", at_most_, "The same, but for at most this long");
  }
  [[nodiscard]] Duration length() const { return wait_ && at_most_ == Duration{} ? until_settled : at_most_; }

 private:
  bool wait_ = false;
  Duration at_most_{};
};

class Ping final : public Subcommand {
  void declare(Flags& /*flags*/) override {}

  Result<> run(Context& context) override {
    return context.client().ping().map(
        [&] { context.output.say("The orchestrator is ready.", fields("ready", true)); });
  }
};

class Start final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("SAGA", request_.saga, "The name of a definition");
    input_.declare(flags, "--input", "The saga's input");
    // An empty id is most likely an unset shell variable. To make one up would defeat its purpose.
    const auto keep_id = [this](const std::string& id) {
      request_.id = id;
      return id.empty() ? refuse(Code::bad_request, "the id is empty") : Result<>{};
    };
    flags.custom("--id ID", keep_id, "Starting the same id again is harmless (default: a random one)");
    flags.texts("--meta NAME=TEXT", meta_, "Passed to every handler; repeatable");
    wait_.declare(flags);
  }

  Result<> run(Context& context) override {
    for (const std::string& pair : meta_) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string::npos) throw UsageError{fmt::format("--meta: {} is not NAME=TEXT", quote(pair))};
      request_.meta[pair.substr(0, equals)] = pair.substr(equals + 1);
    }
    auto input = input_.read();
    if (!input) return pass_on(input);
    request_.input = std::move(*input);
    request_.wait = wait_.length();
    return context.client().start(request_).map([&](const Summary& summary) { context.output.summary(summary); });
  }

  StartRequest request_;
  JsonFlag input_;
  std::vector<std::string> meta_;
  WaitFlags wait_;
};

class ShowStatus final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("ID", id_, "The saga's id");
    flags.boolean("--history", history_, "Show its timeline too");
    wait_.declare(flags);
  }

  Result<> run(Context& context) override {
    return context.client().status(id_, {wait_.length(), history_}).map([&](const SagaStatus& status) {
      context.output.status(status);
    });
  }

  std::string id_;
  bool history_ = false;
  WaitFlags wait_;
};

class List final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("--saga NAME", request_.saga, "Only sagas of this definition");
    flags.choice("--state STATE", request_.state, saga_states, "Only sagas in this state");
    flags.boolean("--troubled", request_.troubled, "Only sagas that are retrying, or waiting for a worker");
    flags.number("--limit N", request_.limit, 1, limits::page_sagas, "Sagas on one page");
    flags.text("--cursor CURSOR", request_.cursor, "Go on from the page that gave this");
  }

  Result<> run(Context& context) override {
    return context.client().list(request_).map([&](const SummaryPage& page) { context.output.page(page); });
  }

  ListRequest request_;
};

class Subscribe final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("[ID]", id_, "One saga, until it is final (default: all, for ever)");
  }

  Result<> run(Context& context) override {
    auto subscription = context.client().ping().and_then([&] { return context.client().subscribe(id_); });
    if (!subscription) return pass_on(subscription);
    for (std::size_t gaps = 0; !subscription->ended();) {
      const auto change = subscription->next(std::chrono::seconds{1});
      if (!change) return pass_on(change);
      if (std::exchange(gaps, subscription->gaps()) < subscription->gaps()) {
        fmt::print(stderr, "skald: the subscription was interrupted, so changes may be missing\n");
      }
      if (*change) context.output.change(**change);
    }
    return {};
  }

  std::string id_;
};

}  // namespace

std::vector<Listing> saga_commands() {
  return {{"ping", "See whether the orchestrator is ready", std::make_shared<Ping>()},
          {"start", "Start a saga", std::make_shared<Start>()},
          {"status", "Show a saga and its steps", std::make_shared<ShowStatus>()},
          {"list", "List sagas, the unfinished first", std::make_shared<List>()},
          {"subscribe", "Print changes of state as they happen", std::make_shared<Subscribe>()}};
}

}  // namespace skald::cli
