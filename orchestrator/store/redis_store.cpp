#include "orchestrator/store/redis_store.hpp"

#include "common/log.hpp"
#include "orchestrator/store/archive_reader.hpp"
#include "orchestrator/store/recovery.hpp"
#include "orchestrator/store/retention.hpp"

namespace skald::store {
namespace {

using scheduler::Batch;

// How often an idle owner commits to keep its lease, and how often Redis's settings are checked again.
constexpr Duration renewal{1'000};
// We stop sending this long before others may take over, in case the clocks run at different rates.
constexpr Duration lease_margin{250};
constexpr Duration standby_poll{20};

}  // namespace

RedisStore::RedisStore(Settings settings, Keys keys, const Wakeup& wakeup)
    : settings_{std::move(settings)},
      keys_{std::move(keys)},
      wakeup_{wakeup},
      events_{wakeup},
      writer_{start(&RedisStore::write)},
      reader_{start(&RedisStore::read)} {}

std::jthread RedisStore::start(void (RedisStore::*run)(const std::stop_token&)) {
  return std::jthread{[this, run](const std::stop_token& stop) {
    try {
      (this->*run)(stop);
    } catch (const redis::Stopped&) {
      return;
    } catch (const Deposed& deposed) {
      leased_until_ = Clock::time_point{};
      events_.post(deposed);
    } catch (const std::exception& failure) {
      events_.post(Failed{failure.what()});
    }
  }};
}

// In this order, the filter is at least as new as the commits.
std::vector<RedisStore::Event> RedisStore::take_events() {
  std::vector<Event> events = events_.take();
  if (!events.empty()) archived_ = known_ids_.filter();
  return events;
}

void RedisStore::commit(Batch batch) {
  std::unique_lock lock{mutex_};
  batches_.push_back(std::move(batch));
  lock.unlock();
  to_write_.notify_one();
}

void RedisStore::hand_over() {
  const std::lock_guard lock{mutex_};
  handing_over_ = true;
  to_write_.notify_one();
}

void RedisStore::fetch(std::vector<std::string> ids) {
  std::unique_lock lock{mutex_};
  ids_ = std::move(ids);
  lock.unlock();
  to_read_.notify_one();
}

void RedisStore::browse(scheduler::Browse browse) {
  const std::lock_guard lock{mutex_};
  browse_ = std::move(browse);
  to_read_.notify_one();
}

// The lease is counted from before the commit was sent, so it ends here before it ends in Redis.
void RedisStore::commit_prepared(redis::Connection& redis) {
  const Clock::time_point sent = Clock::now();
  fence_.commit(redis);
  condition_.note_commit(Clock::now() - sent);
  last_commit_ = fence_.committed();
  reached_at_ = Clock::now();
  asked_for_ = fence_.asked_for();
  if (leased_until_.exchange(sent + lease - lease_margin) < Clock::now() || asked_for_) wakeup_.ring();
}

scheduler::Recovered RedisStore::take_over(redis::Link& link) {
  constexpr int tries_in_a_hand_over = 25;
  for (int tries = 0; !link.persist([&](redis::Connection& redis) { return fence_.try_to_take(redis); }); ++tries) {
    reached_at_ = Clock::now();
    if (tries == tries_in_a_hand_over) {
      log::info("another orchestrator still has the lease of partition {}; standing by", keys_.partition);
    }
    link.proven();  // The settings have worked, and a standby is needed most after trouble in Redis.
    link.pause(standby_poll);
  }
  return link.persist([&](redis::Connection& redis) {
    return recover(redis, keys_, [&] {
      if (leased_until_.load() - Clock::now() > lease - lease_margin - renewal) return;
      if (!fence_.has_prepared()) fence_.prepare({}, true);
      commit_prepared(redis);
    });
  });
}

void RedisStore::write(const std::stop_token& stop) {
  redis::Link::Options options = settings_.link_to(keys_.meta);
  options.on_server = [this](const redis::Reply& info) { condition_.note_server(info); };
  options.on_trouble = [this](const std::string& trouble) { condition_.note_trouble(trouble); };
  redis::Link link{std::move(options), stop};
  if (settings_.proven) link.proven();
  Retention retention{keys_, settings_.retention};
  scheduler::Recovered recovered = take_over(link);
  link.proven();
  for (const scheduler::StoredDefinition& definition : recovered.definitions) {
    for (const auto state : {saga::State::completed, saga::State::compensated}) {
      retention.watch({definition.name, state}, {});
      known_ids_.watch({definition.name, state});
    }
  }
  events_.post(std::move(recovered));

  Clock::time_point check_due = Clock::now() + renewal;
  for (bool last = false; !last;) {
    std::unique_lock lock{mutex_};
    const Duration idle = std::min(retention.next_due(), wall_clock() + renewal) - wall_clock();
    to_write_.wait_for(lock, stop, idle, [&] { return !batches_.empty() || handing_over_; });
    if (stop.stop_requested()) return;
    // All the batches that came during the last commit share this one, and so one sync.
    const std::vector<Batch> batches = std::exchange(batches_, {});
    last = handing_over_;
    lock.unlock();

    Transaction transaction = link.persist([&](redis::Connection& redis) {
      if (Clock::now() >= check_due) {
        link.check(redis);
        check_due = Clock::now() + renewal;
      }
      known_ids_.read_slice(redis, fence_.committed());
      Transaction expiry;
      retention.expire(redis, fence_.committed(), wall_clock(), expiry);
      return expiry;
    });
    if (!batches.empty()) add_batches(transaction, keys_, batches);
    fence_.prepare(std::move(transaction), !last);
    link.persist([&](redis::Connection& redis) { commit_prepared(redis); });
    for (const Batch& batch : batches) known_ids_.add(batch);
    if (!batches.empty()) events_.post(Committed{batches.back().number});
    for (const Batch& batch : batches) {
      for (const auto& [shelf, sagas] : batch.archived) retention.watch(shelf, batch.time);
    }
  }
  leased_until_ = Clock::time_point{};
  events_.post(HandedOver{});
}

void RedisStore::read(const std::stop_token& stop) {
  redis::Link::Options options = settings_.link_to(keys_.meta);
  options.quiet = true;
  redis::Link link{std::move(options), stop};
  link.proven();
  ArchiveReader archive{keys_, fence_.token()};
  while (true) {
    std::unique_lock lock{mutex_};
    if (!to_read_.wait(lock, stop, [&] { return ids_ || browse_; })) return;
    const std::optional<std::vector<std::string>> ids = std::exchange(ids_, std::nullopt);
    const std::optional<scheduler::Browse> browse = std::exchange(browse_, std::nullopt);
    lock.unlock();
    if (ids) {
      events_.post(link.persist([&](redis::Connection& redis) { return archive.fetch(redis, last_commit_, *ids); }));
    }
    if (browse) {
      events_.post(
          link.persist([&](redis::Connection& redis) { return archive.browse(redis, last_commit_, *browse); }));
    }
  }
}

}  // namespace skald::store
