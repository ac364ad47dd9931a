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
  void conclude(Context& context, const Summary& summary) const {
    if (length() > Duration{}) context.exit_by(summary);
  }

 private:
  bool wait_ = false;
  Duration at_most_{};
};

class Ping final : public Subcommand {
  void declare(Flags& /*flags*/) override {}

  Result<> run(Context& context) override {
    return context.client().ping().transform(
        [&] { context.output.say("The orchestrator is ready.", fields("ready", true)); });
  }
};

class Start final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("SAGA", request_.saga, "The name of a definition");
    input_.declare(flags, "--input", "The saga's input");
    flags.custom("--id ID", filled(request_.id), "Starting the same id again is harmless (default: a random one)");
    flags.texts("--meta NAME=TEXT", meta_, "Passed to every handler; repeatable");
    wait_.declare(flags);
  }

  Result<> run(Context& context) override {
    request_.meta = read_meta(meta_);
    auto input = input_.read();
    if (!input) return pass_on(input);
    request_.input = std::move(*input);
    request_.wait = wait_.length();
    return context.client().start(request_).transform([&](const Summary& summary) {
      context.output.summary(summary);
      wait_.conclude(context, summary);
    });
  }

  StartRequest request_;
  JsonFlag input_;
  std::vector<std::string> meta_;
  WaitFlags wait_;
};

class ShowStatus final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("ID", id_, "The saga's id");
    flags.boolean("--history", history_, "Show all of its timeline, not only the end; with --json, add it");
    wait_.declare(flags);
  }

  Result<> run(Context& context) override {
    return context.client()
        .status(id_, {wait_.length(), history_ || !context.output.json()})
        .transform([&](const SagaStatus& status) {
          context.output.status(status, history_ ? SIZE_MAX : Output::recent_events);
          wait_.conclude(context, status);
        });
  }

  std::string id_;
  bool history_ = false;
  WaitFlags wait_;
};

class List final : public Subcommand {
  void declare(Flags& flags) override {
    declare_filter(flags, request_);
    flags.number("--limit N", request_.limit, 1, limits::page_sagas, "Sagas on one page");
    flags.text("--cursor CURSOR", request_.cursor, "Go on from the page that gave this");
  }

  Result<> run(Context& context) override {
    return context.client().list(request_).transform([&](const SummaryPage& page) { context.output.list(page); });
  }

  ListRequest request_;
};

}  // namespace

std::vector<Listing> saga_commands() {
  return {{"ping", "See whether the orchestrator is ready", std::make_shared<Ping>()},
          {"start", "Start a saga", std::make_shared<Start>()},
          start_all_command(),
          {"status", "Show a saga: its steps, what is in effect, and its timeline", std::make_shared<ShowStatus>()},
          {"list", "List sagas, the unfinished first", std::make_shared<List>()}};
}

}  // namespace skald::cli
