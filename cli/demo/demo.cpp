// Runs the shop through refusals, timeouts and crashes, and then audits its books.
#include <algorithm>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/demo/audit.hpp"
#include "cli/demo/choreography.hpp"
#include "cli/demo/orders.hpp"
#include "cli/demo/shop.hpp"
#include "cli/pages.hpp"
#include "common/text.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;

class Run {
 public:
  Run(Shop& shop, std::size_t orders) : shop_{shop}, orders_{orders} {}

  Result<> play() {
    fmt::print("Starting an orchestrator, its private Redis and two workers.\n");
    return shop_.open().and_then([&] { return place_orders(); }).and_then([&] { return tell(); }).transform([&] {
      shop_.stop();
      record_sagas(shop_.folder(), ended_);
    });
  }

 private:
  [[nodiscard]] Client connect(Duration patience) const {
    auto client = Client::connect({shop_.endpoint(), patience, patience});
    if (!client) throw std::runtime_error{"the temporary folder's path is too long for a socket; set TMPDIR=/tmp"};
    return std::move(*client);
  }

  Result<> place_orders() {
    fmt::print("Placing {} orders, {} at a time, with sold-out items, declined cards and payment timeouts.\n", orders_,
               orders_at_once);
    for (std::size_t placed = 0; ended_.size() < orders_;) {
      while (placed < std::min(orders_, ended_.size() + orders_at_once)) client_.submit(order_number(++placed));
      if (auto alive = shop_.may_go_on(); !alive) return alive;
      auto order = client_.collect(glance);
      if (!order) continue;
      if (!order->summary) return refuse(Code::conflict, "{}: {}", order->id, order->summary.error().message);
      ended_.push_back(std::move(*order->summary));
      show_progress(ended_, orders_);
      if (ended_.size() == orders_ / 2) {
        fmt::print("  kill -9 of the orchestrator and one worker, with {} orders under way; starting new ones\n",
                   placed - ended_.size());
        if (auto reopened = shop_.crash(); !reopened) return reopened;
      }
    }
    return {};
  }

  // What went wrong for the orders, by their own histories, and the story of one.
  Result<> tell() {
    Mishaps mishaps;
    std::optional<SagaStatus> story;
    for (const Summary& order : ended_) {
      auto status = client_.status(order.id, {.history = true});
      if (!status) return refuse(Code::conflict, "{}: {}", order.id, status.error().message);
      if (order.cause) ++mishaps["rolled back: " + order.cause->message];
      if (std::ranges::contains(status->history, std::optional<std::string>{"timeout"}, &HistoryEvent::code)) {
        ++mishaps["had a step time out, and went on"];
      }
      if (!story && order.cause && order.cause->step == "pay") story = std::move(*status);
    }
    show_mishaps(mishaps);
    if (story) {
      fmt::print("\nThe timeline of {}, which was compensated:\n", story->id);
      fmt::print("{}", timeline(*story, SIZE_MAX, "  "));
    }
    fmt::print("\n");
    return {};
  }

  Shop& shop_;
  std::size_t orders_;
  Client client_ = connect(longest_order);
  std::vector<Summary> ended_;
};

class Demo final : public Subcommand {
  void declare(Flags& flags) override {
    flags.boolean("--choreography", choreography_, "Run it on events, with no orchestrator");
    flags.number("--orders N", orders_, 10, 100'000, "How many orders to place");
    flags.text("--keep FOLDER", keep_, "Copy the databases and logs to this new folder");
    flags.text("--audit FOLDER", audit_, "Only audit a folder that --keep made");
  }

  Result<> run(Context& context) override {
    if (context.output.json()) throw UsageError{"the demo has no JSON output"};
    if (!audit_.empty()) return audit(audit_);
    if (!keep_.empty() && !fs::create_directories(keep_) && !fs::is_empty(keep_)) {
      return refuse(Code::conflict, "{} is not empty", quote(keep_));
    }
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    Shop shop{choreography_ ? Shop::Style::choreography : Shop::Style::orchestration};
    const Result<> played = choreography_ ? play_choreography(shop, orders_) : Run{shop, orders_}.play();
    auto verdict = played.and_then([&] { return audit(shop.folder()); });
    if (!keep_.empty()) shop.copy_to(keep_);
    return verdict;
  }

  bool choreography_ = false;
  std::size_t orders_ = 400;
  std::string keep_;
  std::string audit_;
};

}  // namespace

Listing demo_command() {
  return {"demo", "Run a shop through failures and crashes, and audit it", std::make_shared<Demo>()};
}

}  // namespace skald::cli
