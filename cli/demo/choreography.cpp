#include "cli/demo/choreography.hpp"

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "cli/demo/audit.hpp"
#include "cli/demo/orders.hpp"
#include "cli/events/pages.hpp"
#include "events/publisher.hpp"
#include "events/tail.hpp"
#include "orchestrator/store/private_redis.hpp"

namespace skald::cli {
namespace {

using events::Session;

class Choreography {
 public:
  Choreography(Shop& shop, std::size_t orders) : shop_{shop}, orders_{orders} {}

  Result<> play() {
    fmt::print("Starting a Redis and two workers, and no orchestrator.\n");
    Result<> played = shop_.open("unix://" + std::filesystem::canonical(redis_.address().socket).string())
                          .and_then([&] { return await_subscribers(); })
                          .and_then([&] { return enrol_customers(); })
                          .and_then([&] { return place_orders(); })
                          .and_then([&] { return await_subscribers(); })
                          .and_then([&] { return tell(); });
    shop_.stop();
    return played.transform([&] { record_sagas(shop_.folder(), ended_); });
  }

 private:
  static constexpr std::size_t services = 3;
  static constexpr std::size_t customers = 50;

  // Does `work` until it says true, sitting out the outages of Redis.
  Result<> persist(std::string_view aim, const std::function<Result<bool>(const Session&)>& work) {
    const auto give_up = std::chrono::steady_clock::now() + longest_order;
    while (true) {
      if (Result<> alive = shop_.may_go_on(); !alive) return alive;
      const Result<bool> done = bus_.write(work);
      if (done == true) return {};
      if (!done && done.error().code != Code::unavailable) return pass_on(done);
      if (std::chrono::steady_clock::now() > give_up) {
        return refuse(Code::conflict, "gave up waiting for {}{}", aim, done ? "" : ": " + done.error().message);
      }
      std::this_thread::sleep_for(glance / 10);
    }
  }

  // Under a fixed id, so that it is harmless to send it again after an outage.
  Result<> publish(std::string_view type, std::string_view flow, const Payload& data) {
    const events::Event event{
        .type = type, .flow = flow, .id = "1", .source = "demo", .data = Value::trusted(data.bytes())};
    return persist("Redis", [&](const Session& session) {
      return events::publish(session, {&event, 1}).transform([] { return true; });
    });
  }

  // Until `done`, it reads the logs and notes what has happened.
  Result<> follow(std::string_view aim, const std::function<bool()>& done) {
    return persist(aim, [&](const Session& session) {
      const events::Page page = events::read_logs(session, cursors_, appetite_, glance);
      for (const auto& part : page.parts) {
        for (const events::LogEntry& entry : part.entries) {
          for (std::string_view rest = entry.records; !rest.empty();) note(events::Record::take(rest));
          cursors_.at(part.from.partition).after = entry.id;
        }
      }
      return Result<bool>{done()};
    });
  }

  void note(const events::Record& record) {
    const events::Event& event = record.event;
    if (record.kind != events::Record::Kind::event) return;
    // What we published again after an outage is emitted again, under the same id.
    if (!seen_.insert(events::delivery_key({}, event)).second) return;
    enrolled_ += event.type == "customer.changed" ? 1 : 0;
    const bool confirmed = event.type == "order.confirmed";
    if (!confirmed && event.type != "order.cancelled" && event.type != "order.rejected") return;
    ended_.push_back(
        {.id = std::string{event.flow}, .state = confirmed ? SagaState::completed : SagaState::compensated});
    show_progress(ended_, orders_);
    if (event.data["invoiced"].boolean() == true && confirmed)
      ++mishaps_["were invoiced, as the replica had the customer for a VIP"];
    if (confirmed) return;
    const std::string reason{event.data["reason"].text().value_or("")};
    ++mishaps_["rolled back: " + reason];
    if (story_.empty() || reason.ends_with("in time")) story_ = event.flow;
  }

  // Until all have registered, and have handled all that there is.
  Result<> await_subscribers() {
    const auto idle = [](const events::Standing& each) { return each.waiting == 0 && each.lag_ms == 0; };
    return persist("the subscribers", [&](const Session& session) {
      return Result<bool>{std::ranges::count_if(events::standings(session), idle) == services};
    });
  }

  Result<> enrol_customers() {
    fmt::print("Enrolling {} customers with the payment service, whose events fill the order service's replica.\n",
               customers);
    for (std::size_t number = 1; number <= customers; ++number) {
      const std::string name = fmt::format("customer-{}", number);
      if (auto sent = publish("customer.submitted", name, fields("name", name, "vip", number % 10 == 0)); !sent)
        return sent;
    }
    return follow("the customers", [&] { return enrolled_ == customers; }).and_then([&] {
      return await_subscribers();
    });
  }

  Result<> place_orders() {
    fmt::print("Placing {} orders, {} at a time, with sold-out items, declined cards and a bank that may not answer.\n",
               orders_, orders_at_once);
    for (std::size_t placed = 0, crashes = 0; ended_.size() < orders_;) {
      while (placed < std::min(orders_, ended_.size() + orders_at_once)) {
        const StartRequest order = order_number(++placed);
        if (auto sent = publish("order.requested", order.id, order.input); !sent) return sent;
      }
      const std::size_t before = ended_.size();
      const bool crash_is_due = crashes < 3 && before >= (crashes + 1) * orders_ / 4;
      Result<> went_on = crash_is_due ? crash(++crashes, placed - before)
                                      : follow("an order to end", [&] { return ended_.size() > before; });
      if (!went_on) return went_on;
    }
    return {};
  }

  // A worker, then Redis, then both.
  Result<> crash(std::size_t round, std::size_t under_way) {
    constexpr std::array victims{"one worker", "Redis", "Redis and one worker"};
    fmt::print("  kill -9 of {}, with {} orders under way; starting anew\n", victims.at(round - 1), under_way);
    const auto kill_redis = [](const Session& session) {
      const auto process = static_cast<pid_t>(session.ask("INFO", "server").info_number("process_id"));
      return Result<bool>{process > 0 && ::kill(process, SIGKILL) == 0};
    };
    return (round == 1 ? Result<>{} : persist("Redis", kill_redis)).and_then([&] {
      return round == 2 ? Result<>{} : shop_.crash();
    });
  }

  Result<> tell() {
    show_mishaps(mishaps_);
    return persist("Redis", [&](const Session& session) -> Result<bool> {
      if (const auto dead = events::dead_letters(session, 1); dead.total > 0) {
        return refuse(Code::conflict, "an event became a dead letter: {}", dead.letters.front().error);
      }
      if (story_.empty()) return true;
      return events::trace(session, story_).transform([&](const events::Trace& trace) {
        fmt::print("\nThe trace of {}, which was compensated:\n{}\n", story_, timeline(trace, false, "  "));
        return true;
      });
    });
  }

  static std::vector<events::Cursor> from_the_start() {
    std::vector<events::Cursor> cursors;
    while (cursors.size() < events::partitions) cursors.push_back({cursors.size()});
    return cursors;
  }

  Shop& shop_;
  std::size_t orders_;
  store::PrivateRedis redis_{shop_.data(), redis::Durability::fsync, 1024 * limits::mib};  // It comes back when killed.
  events::Visitor bus_{{redis_.address()}};
  std::vector<events::Cursor> cursors_ = from_the_start();
  events::Appetite appetite_;
  std::set<std::string> seen_;
  std::size_t enrolled_ = 0;
  std::vector<Summary> ended_;
  Mishaps mishaps_;
  std::string story_;  // The flow whose trace is shown.
};

}  // namespace

Result<> play_choreography(Shop& shop, std::size_t orders) { return Choreography{shop, orders}.play(); }

}  // namespace skald::cli
