// Runs the shop through refusals, timeouts and crashes, and then audits its books.
#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/demo/audit.hpp"
#include "cli/demo/shop.hpp"
#include "cli/pages.hpp"
#include "cli/table.hpp"
#include "common/text.hpp"
#include "common/wakeup.hpp"

namespace skald::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t orders_at_once = 32;
constexpr Duration glance = 100ms;  // Between looks for Ctrl-C and dead programs.
constexpr Duration longest_order = 1min;

struct Item {
  std::string sku;
  unsigned count = 0;
  SKALD_FIELDS(sku, count)
};

// The same orders on every run. Samovars are scarce, and customer-1 buys until the credit limit says no.
StartRequest order_number(std::size_t number) {
  std::mt19937 dice{static_cast<std::uint32_t>(number)};
  const auto roll = [&](unsigned sides) { return static_cast<unsigned>(dice() % sides) + 1; };
  std::vector<Item> items{{"mug", roll(4)}, {roll(2) == 1 ? "kettle" : "teapot", 1}};
  if (number % 10 == 3) items.push_back({"samovar", 1});
  const std::string customer = fmt::format("customer-{}", number % 15 == 0 ? 1 : roll(50));
  const char* card = number % 12 == 5 ? "declined" : number % 40 == 8 ? "slow" : "good";
  return {.saga = "order",
          .id = fmt::format("order-{}", number),
          .input = fields("customer", customer, "card", card, "items", items),
          .wait = longest_order};
}

class Run {
 public:
  explicit Run(std::size_t orders) : orders_{orders} {}

  Result<> play() {
    fmt::print("Starting an orchestrator, its private Redis and two workers.\n");
    return shop_.open().and_then([&] { return place_orders(); }).and_then([&] { return tell(); }).map([&] {
      shop_.stop();
      record_sagas(shop_.folder(), ended_);
    });
  }

  [[nodiscard]] const Shop& shop() const { return shop_; }

 private:
  [[nodiscard]] Client connect(Duration patience) const {
    auto client = Client::connect({shop_.endpoint(), patience, patience});
    if (!client) throw std::runtime_error{"the temporary folder's path is too long for a socket; set TMPDIR=/tmp"};
    return std::move(*client);
  }

  Result<> may_go_on() { return stop_.take() ? refuse(Code::conflict, "interrupted") : shop_.check_alive(); }

  Result<> place_orders() {
    fmt::print("Placing {} orders, {} at a time, with sold-out items, declined cards and payment timeouts.\n", orders_,
               orders_at_once);
    for (std::size_t placed = 0; ended_.size() < orders_;) {
      while (placed < std::min(orders_, ended_.size() + orders_at_once)) client_.submit(order_number(++placed));
      if (auto alive = may_go_on(); !alive) return alive;
      auto order = client_.collect(glance);
      if (!order) continue;
      if (!order->summary) return refuse(Code::conflict, "{}: {}", order->id, order->summary.error().message);
      ended_.push_back(std::move(*order->summary));
      show_progress();
      if (ended_.size() == orders_ / 2) {
        fmt::print("  kill -9 of the orchestrator and one worker, with {} orders under way; starting new ones\n",
                   placed - ended_.size());
        if (auto reopened = shop_.crash(); !reopened) return reopened;
      }
    }
    return {};
  }

  void show_progress() const {
    constexpr std::size_t bar = 10;
    const std::size_t filled = ended_.size() * bar / orders_;
    if (filled == (ended_.size() - 1) * bar / orders_) return;
    const auto in = [&](SagaState state) { return std::ranges::count(ended_, state, &Summary::state); };
    fmt::print("  [{:.<{}}] {:4} completed, {:3} compensated\n", std::string(2 * filled, '#'), 2 * bar,
               in(SagaState::completed), in(SagaState::compensated));
  }

  // What went wrong for the orders, by their own histories, and the story of one.
  Result<> tell() {
    std::map<std::string, std::size_t> mishaps;
    std::optional<SagaStatus> story;
    for (const Summary& order : ended_) {
      auto status = client_.status(order.id, {.history = true});
      if (!status) return refuse(Code::conflict, "{}: {}", order.id, status.error().message);
      if (order.cause) ++mishaps["rolled back: " + order.cause->message];
      if (std::ranges::count(status->history, std::optional<std::string>{"timeout"}, &HistoryEvent::code) > 0) {
        ++mishaps["had a step time out, and went on"];
      }
      if (!story && order.cause && order.cause->step == "pay") story = std::move(*status);
    }
    Table table;
    for (const auto& [mishap, count] : mishaps) table.add({fmt::format("{:3}", count), mishap});
    fmt::print("\nOf these orders:\n");
    table.print("  ");
    if (story) {
      fmt::print("\nThe timeline of {}, which was compensated:\n", story->id);
      fmt::print("{}", timeline(*story, SIZE_MAX, "  "));
    }
    fmt::print("\n");
    return {};
  }

  std::size_t orders_;
  StopSignals stop_;
  Shop shop_{[this] { return stop_.take(); }};
  Client client_ = connect(longest_order);
  std::vector<Summary> ended_;
};

class Demo final : public Subcommand {
  void declare(Flags& flags) override {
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
    Run run{orders_};
    auto verdict = run.play().and_then([&] { return audit(run.shop().folder()); });
    if (!keep_.empty()) run.shop().copy_to(keep_);
    return verdict;
  }

  std::size_t orders_ = 400;
  std::string keep_;
  std::string audit_;
};

}  // namespace

std::vector<Listing> demo_commands() {
  return {{"demo", "Run a shop through failures and crashes, and audit it", std::make_shared<Demo>()}};
}

}  // namespace skald::cli
