// The Store in Redis, for one spell as a partition's owner. It has two threads with a connection each: the writer takes
// the partition over, commits and keeps the lease; the reader serves the archive.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <variant>

#include "common/mailbox.hpp"
#include "orchestrator/store/condition.hpp"
#include "orchestrator/store/fence.hpp"
#include "orchestrator/store/known_ids.hpp"
#include "orchestrator/store/settings.hpp"

namespace skald::store {

class Retention;

class RedisStore final : public scheduler::Store {
 public:
  struct Committed {
    std::uint64_t batch;
  };
  struct HandedOver {};
  struct Failed {
    std::string why;
  };
  // Recovered comes first, once the partition is ours. Deposed, HandedOver and Failed each come last.
  using Event = std::variant<scheduler::Recovered, Committed, scheduler::Fetched, scheduler::Browsed, Deposed,
                             HandedOver, Failed>;

  // `wakeup` rings when there are events, when the lease has come back, and while the partition is asked for.
  RedisStore(Settings settings, Keys keys, const Wakeup& wakeup);
  RedisStore(const RedisStore&) = delete;
  RedisStore& operator=(const RedisStore&) = delete;
  ~RedisStore() = default;

  std::vector<Event> take_events();
  [[nodiscard]] bool leased() const { return Clock::now() < leased_until_.load(); }
  // Since Redis last confirmed a commit, or said who has the lease.
  [[nodiscard]] std::chrono::nanoseconds out_of_reach_for() const { return Clock::now() - reached_at_.load(); }
  // Another orchestrator is waiting for the partition.
  [[nodiscard]] bool asked_for() const { return asked_for_; }
  [[nodiscard]] const Condition& condition() const { return condition_; }
  // Commits what it has been given, then frees the partition for another orchestrator.
  void hand_over();

  void commit(scheduler::Batch batch) override;
  [[nodiscard]] bool may_hold(std::string_view id) const override { return !archived_ || archived_->may_hold(id); }
  void fetch(std::vector<std::string> ids) override;
  void browse(scheduler::Browse browse) override;

 private:
  using Clock = std::chrono::steady_clock;

  std::jthread start(void (RedisStore::*run)(const std::stop_token&));
  void write(const std::stop_token& stop);
  scheduler::Recovered take_over(redis::Link& link);
  void commit_prepared(redis::Connection& redis);
  void read(const std::stop_token& stop);

  const Settings settings_;
  const Keys keys_;
  const Wakeup& wakeup_;
  Fence fence_{keys_, settings_.durability};  // The writer's, but for its token.
  Mailbox<Event> events_;
  Condition condition_;
  KnownIds known_ids_{keys_};
  std::shared_ptr<const IdFilter> archived_;  // As of the last take_events().
  std::atomic<Clock::time_point> leased_until_{};
  std::atomic<Clock::time_point> reached_at_{Clock::now()};
  std::atomic<bool> asked_for_ = false;
  std::atomic<std::uint64_t> last_commit_ = 0;

  std::mutex mutex_;
  std::condition_variable_any to_write_;
  std::condition_variable_any to_read_;
  std::vector<scheduler::Batch> batches_;
  bool handing_over_ = false;
  std::optional<std::vector<std::string>> ids_;
  std::optional<scheduler::Browse> browse_;

  std::jthread writer_;
  std::jthread reader_;
};

}  // namespace skald::store
