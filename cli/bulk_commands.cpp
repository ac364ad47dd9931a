// Steering every saga that a filter finds: those, and only those, that the preview counted.
#include <algorithm>
#include <iostream>
#include <unordered_set>

#include "cli/command.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr std::size_t requests_at_once = 500;
constexpr std::size_t sagas_named = 10;

struct Target {
  std::string id;
  std::string kind;  // Its problem's group, or else its state and saga.
  std::optional<Problem> problem;
  Time started_at;
};

std::string kind_of(const Summary& saga) {
  return saga.problem ? saga.problem->group : fmt::format("{} {}", saga_states.of(saga.state), saga.saga);
}

void print_preview(const std::vector<Target>& targets) {
  std::map<std::string_view, std::pair<std::size_t, std::string_view>> kinds;
  for (const Target& target : targets) ++kinds.try_emplace(target.kind, 0, target.id).first->second.first;
  Table table{"SAGAS", "GROUP", "SUCH AS"};
  for (const auto& [kind, tally] : kinds) table.add({Cell::count(tally.first), kind, tally.second});
  table.print();
}

bool confirmed(std::string_view question) {
  std::fflush(stdout);
  fmt::print(stderr, "{} [y/N] ", Terminal::of(stderr).paint(printable(question), Tint::bold));
  std::string answer;
  std::getline(std::cin, answer);
  return answer == "y" || answer == "Y" || answer == "yes";
}

class Bulk : public Subcommand {
 public:
  explicit Bulk(std::string verb) : verb_{std::move(verb)} {}

  void declare(Flags& flags) override {
    declare_filter(flags, filter_);
    flags.number("--limit N", limit_, 1, UINT32_MAX, "At most this many, the latest first");
    flags.text("--reason TEXT", reason, "Why, for each saga's history");
    flags.boolean("--dry-run", dry_run_, "List the sagas, and change nothing");
    flags.boolean("--yes", yes_, "Do not ask first");
  }

  Result<> run(Context& context) final {
    if (filter_.saga.empty() && !filter_.state && !filter_.troubled && filter_.group.empty() &&
        filter_.search.empty()) {
      throw UsageError{"say which sagas: give --saga, --state, --troubled, --group or --search"};
    }
    const bool can_ask = Terminal::of(stdin).present && Terminal::of(stderr).present;
    if (!dry_run_ && !yes_ && !can_ask) {
      throw UsageError{"there is no terminal to ask on; look with --dry-run, then give --yes"};
    }
    const auto gathered = read_payload().and_then([&] { return gather(context.client()); });
    return gathered.and_then([&] { return check(targets_); }).and_then([&] { return propose(context); });
  }

 protected:
  std::string reason;

 private:
  virtual Result<> read_payload() { return {}; }
  [[nodiscard]] virtual bool applies_to(const Summary& saga) const = 0;
  [[nodiscard]] virtual Result<> check(const std::vector<Target>& /*targets*/) const { return {}; }
  [[nodiscard]] virtual SteerRequest request_for(const Target& target) const = 0;
  // Of each request's payload.
  [[nodiscard]] virtual std::size_t bytes() const { return 0; }

  // State by state, since there may be millions of finished sagas, of which only the troubled can be steered.
  Result<> gather(Client& client) {
    for (const SagaState state : {SagaState::running, SagaState::compensating, SagaState::stuck, SagaState::completed,
                                  SagaState::compensated}) {
      if (filter_.state.value_or(state) != state) continue;
      ListRequest wanted = filter_;
      wanted.state = state;
      wanted.troubled = wanted.troubled || state == SagaState::completed || state == SagaState::compensated;
      wanted.limit = limits::page_sagas;
      if (auto gathered = gather(client, std::move(wanted)); !gathered) return gathered;
    }
    std::ranges::stable_sort(targets_, std::greater{}, &Target::started_at);
    targets_.resize(std::min(targets_.size(), limit_.value_or(SIZE_MAX)));
    return {};
  }

  Result<> gather(Client& client, ListRequest wanted) {
    Progress progress;
    const std::size_t found_before = targets_.size();
    do {
      const auto page = client.list(wanted);
      if (!page) return pass_on(page);
      for (const Summary& saga : page->sagas) {
        if (targets_.size() - found_before == limit_) return {};
        if (!seen_.insert(saga.id).second) continue;
        applies_to(saga) ? targets_.push_back({saga.id, kind_of(saga), saga.problem, saga.started_at})
                         : void(++exempt_);
      }
      progress.show(0, 0, fmt::format("Found {}", counted(targets_.size(), "saga")));
      wanted.cursor = page->cursor;
    } while (!wanted.cursor.empty());
    return {};
  }

  Result<> propose(Context& context) {
    const Output& output = context.output;
    const std::string deed = fmt::format("{} {}", verb_, counted(targets_.size(), "saga"));
    if (dry_run_) {
      for (const Target& target : targets_) output.say(target.id, fields("id", target.id));
      if (!output.json() && !targets_.empty()) fmt::print("\n");
    }
    if (!output.json() && !targets_.empty()) print_preview(targets_);
    if (!output.json() && exempt_ > 0) {
      fmt::print("{}", paragraph(fmt::format("Left out: {} that this does not apply to.", counted(exempt_, "saga"))));
    }
    if (dry_run_) {
      output.say(fmt::format("This would {}. Nothing was changed.", deed), fields("would_change", targets_.size()));
      return {};
    }
    if (!targets_.empty() && !yes_ && !confirmed(fmt::format("Really {}?", deed))) {
      return refuse(Code::conflict, "nothing was changed");
    }
    return carry_out(context);
  }

  Result<> carry_out(Context& context) {
    const std::size_t batch = std::clamp<std::size_t>(limits::payload_bytes / (bytes() + 1), 1, requests_at_once);
    Result<> reached;
    Progress progress;
    for (std::span<const Target> rest = targets_; !rest.empty() && reached;) {
      progress.show(accepted_ + refused_, targets_.size(),
                    fmt::format("{} of {}", accepted_ + refused_, targets_.size()));
      const auto some = rest.first(std::min(batch, rest.size()));
      rest = rest.subspan(some.size());
      std::vector<SteerRequest> requests;
      for (const Target& target : some) requests.push_back(request_for(target));
      const auto results = context.client().steer_all(requests);
      progress.clear();
      for (std::size_t place = 0; place < some.size(); ++place) {
        const Result<Summary>& result = results[place];
        tell(context.output, some[place], result);
        if (!result && calls_for_waiting(result.error())) reached = pass_on(result);
      }
    }
    const std::size_t left = targets_.size() - accepted_ - refused_;
    context.output.say(fmt::format("{} accepted, {} refused{}.", accepted_, refused_,
                                   left == 0 ? "" : fmt::format(", {} not sent or in doubt", left)),
                       fields("accepted", accepted_, "refused", refused_, "left", left));
    if (refused_ > 0) context.exit = Exit::refused;
    return reached;
  }

  void tell(const Output& output, const Target& target, const Result<Summary>& result) {
    if (result || !calls_for_waiting(result.error())) ++(result ? accepted_ : refused_);
    if (output.json()) {
      return output.say({},
                        result ? result->fields : fields("id", target.id, "error", fields_of(result.error()).data()));
    }
    if (result || calls_for_waiting(result.error()) || refused_ > sagas_named + 1) return;
    fmt::print(stderr, "{}\n",
               refused_ > sagas_named ? "(--json names every refusal)"
                                      : printable(fmt::format("{}: {}", target.id, result.error().message)));
  }

  std::string verb_;
  ListRequest filter_;
  std::optional<std::size_t> limit_;
  bool dry_run_ = false;
  bool yes_ = false;
  std::unordered_set<std::string> seen_;  // One may change its state meanwhile.
  std::vector<Target> targets_;
  std::size_t exempt_ = 0, accepted_ = 0, refused_ = 0;
};

bool going_forward(const Summary& saga) { return saga.state == SagaState::running || saga.state == SagaState::stuck; }

class RetryAll final : public Bulk {
  using Bulk::Bulk;
  [[nodiscard]] bool applies_to(const Summary& saga) const override { return saga.problem.has_value(); }
  [[nodiscard]] SteerRequest request_for(const Target& target) const override {
    return RetryRequest{target.id, reason};
  }
};

class CancelAll final : public Bulk {
  using Bulk::Bulk;
  [[nodiscard]] bool applies_to(const Summary& saga) const override { return going_forward(saga); }
  [[nodiscard]] SteerRequest request_for(const Target& target) const override {
    return CancelRequest{target.id, reason};
  }
};

class SignalAll final : public Bulk {
  using Bulk::Bulk;

  void declare(Flags& flags) override {
    flags.text("NAME", name_, "The signal that a step waits for");
    data_flag_.declare(flags, "--data", "That step's output");
    Bulk::declare(flags);
  }

  Result<> read_payload() override {
    return data_flag_.read().transform([&](Payload data) { data_ = std::move(data); });
  }
  [[nodiscard]] bool applies_to(const Summary& saga) const override { return going_forward(saga); }
  [[nodiscard]] std::size_t bytes() const override { return data_.bytes().size(); }
  [[nodiscard]] SteerRequest request_for(const Target& target) const override {
    return SignalRequest{target.id, name_, data_, reason};
  }

  std::string name_;
  JsonFlag data_flag_;
  Payload data_;
};

class ResolveAll final : public Bulk {
  using Bulk::Bulk;

  void declare(Flags& flags) override {
    flags.text("STEP", step_, "Only sagas whose problem is at this step");
    outcome_flags_.declare(flags, names<Status>("ok", "failed"));
    Bulk::declare(flags);
  }

  Result<> read_payload() override {
    return outcome_flags_.read().transform([&](Outcome outcome) { outcome_ = std::move(outcome); });
  }
  [[nodiscard]] bool applies_to(const Summary& saga) const override {
    return saga.problem && saga.problem->step == step_;
  }

  [[nodiscard]] Result<> check(const std::vector<Target>& targets) const override {
    const auto differ = [](const Target& one, const Target& next) { return one.problem->phase != next.problem->phase; };
    if (std::ranges::adjacent_find(targets, differ) == targets.end()) return {};
    return refuse(Code::conflict, "some are at the action of {} and some at its compensation; pick one with --group",
                  quote(step_));
  }

  [[nodiscard]] std::size_t bytes() const override { return outcome_.output.size(); }
  // A saga that has moved on since the preview then refuses, rather than have another call answered.
  [[nodiscard]] SteerRequest request_for(const Target& target) const override {
    return ResolveRequest{target.id, step_,  target.problem->index,
                          outcome_,  reason, phase_names.find(target.problem->phase)};
  }

  std::string step_;
  OutcomeFlags outcome_flags_;
  Outcome outcome_;
};

}  // namespace

std::vector<Listing> bulk_commands() {
  return {{"retry-all", "Retry the sagas that a filter finds", std::make_shared<RetryAll>("retry")},
          {"cancel-all", "Roll back the sagas that a filter finds", std::make_shared<CancelAll>("cancel")},
          {"signal-all", "Signal the sagas that a filter finds", std::make_shared<SignalAll>("signal")},
          {"resolve-all", "Resolve a step of the sagas that a filter finds", std::make_shared<ResolveAll>("resolve")}};
}

}  // namespace skald::cli
