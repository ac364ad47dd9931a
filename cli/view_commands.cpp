// Looking at the whole, once or as it changes.
#include <thread>

#include "cli/command.hpp"
#include "cli/pages.hpp"
#include "cli/table.hpp"
#include "cli/words.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

constexpr Duration refresh = std::chrono::seconds{1};

template <auto ask, auto page>
class Show final : public Subcommand {
  void declare(Flags& /*flags*/) override {}

  Result<> run(Context& context) override {
    return (context.client().*ask)().transform([&](const auto& view) { context.output.page(page(view), view.fields); });
  }
};

std::string plain_stats_page(const Stats& stats) { return stats_page(stats); }

std::string advised_troubles_page(const Troubles& troubles) {
  if (troubles.groups.empty() || !Terminal::of(stdout).present) return troubles_page(troubles);
  return troubles_page(troubles) + "\n" +
         paragraph("Give a group to list, retry-all, resolve-all or cancel-all, as in:", Tint::faint) +
         fmt::format("  skald list --group {}\n", printable(shell_word(troubles.groups.front().group)));
}

class ShowDefinition final : public Subcommand {
  void declare(Flags& flags) override {
    flags.text("SAGA", saga_, "The name of a definition");
    flags.number("[VERSION]", version_, 1, UINT32_MAX, "Which one (default: the latest)");
  }

  Result<> run(Context& context) override {
    return context.client().definition(saga_, version_).transform([&](const View<StoredDefinition>& stored) {
      const bool exact = !Terminal::of(stdout).present;
      context.output.page(exact ? stored.source : printable_lines(stored.source), stored.fields);
    });
  }

  std::string saga_;
  std::optional<std::uint32_t> version_;
};

// A line for each change, until `enough` says so.
Result<> print_changes(Context& context, const std::string& id, const std::function<bool(const Summary&)>& enough) {
  auto subscription = context.client().ping().and_then([&] { return context.client().subscribe(id); });
  if (!subscription) return pass_on(subscription);
  for (std::size_t gaps = 0;;) {
    const auto change = subscription->next(refresh);
    if (!change) return pass_on(change);
    if (std::exchange(gaps, subscription->gaps()) < subscription->gaps()) {
      fmt::print(stderr, "skald: the subscription was interrupted, so changes may be missing\n");
    }
    if (!*change) continue;
    context.output.change(**change);
    if (id.empty() || !enough(**change)) continue;
    context.exit_by(**change);
    return {};
  }
}

class Subscribe final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("[ID]", filled(id_), "One saga, until it is final (default: all, for ever)");
  }

  Result<> run(Context& context) override { return print_changes(context, id_, &Summary::final); }

  std::string id_;
};

class Watch final : public Subcommand {
  void declare(Flags& flags) override {
    flags.custom("[ID]", filled(id_), "One saga, until it is final or stuck (default: the whole, for ever)");
  }

  Result<> run(Context& context) override {
    if (context.output.json() || !Terminal::of(stdout).steerable) return print_changes(context, id_, &Summary::settled);
    return id_.empty() ? watch_all(context.client()) : watch_one(context);
  }

  Result<> watch_one(Context& context) const {
    for (Duration wait{};; wait = refresh) {
      const auto status = context.client().status(id_, {wait, true});
      if (!status) return pass_on(status);
      if (status->settled()) {
        if (wait > Duration{}) redraw({});
        context.output.status(*status);
        context.exit_by(*status);
        return {};
      }
      const auto others = static_cast<std::size_t>(std::ranges::count(status_page(*status, 0), '\n')) + 2;
      redraw(status_page(*status, std::max(Terminal::of(stdout).rows, others + 3) - others));
    }
  }

  static Result<> watch_all(Client& client) {
    for (std::optional<Stats> earlier;; std::this_thread::sleep_for(refresh)) {
      const auto stats = client.stats();
      const auto troubles = stats.and_then([&](const Stats& /*fine*/) { return client.troubles(); });
      if (!troubles) return pass_on(troubles);
      redraw(paragraph(fmt::format("At {}. Ctrl-C ends this.", timestamp(Time{Duration{stats->at}})), Tint::faint) +
             stats_page(*stats, earlier ? &*earlier : nullptr) + "\n" + troubles_page(*troubles));
      earlier = *stats;
    }
  }

  std::string id_;
};

}  // namespace

std::vector<Listing> view_commands() {
  return {
      {"watch", "Follow one saga, or the whole, live", std::make_shared<Watch>()},
      {"subscribe", "Print changes of state as they happen", std::make_shared<Subscribe>()},
      {"troubles", "Group stuck and troubled sagas by cause",
       std::make_shared<Show<&Client::troubles, advised_troubles_page>>()},
      {"workers", "Show workers, queues, breakers and locks", std::make_shared<Show<&Client::stats, workers_page>>()},
      {"stats", "Count sagas by state", std::make_shared<Show<&Client::stats, plain_stats_page>>()},
      {"health", "Show the orchestrator and its Redis", std::make_shared<Show<&Client::health, health_page>>()},
      {"definitions", "List stored definitions", std::make_shared<Show<&Client::definitions, definitions_page>>()},
      {"definition", "Print a stored definition", std::make_shared<ShowDefinition>()}};
}

}  // namespace skald::cli
