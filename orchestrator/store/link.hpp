// A connection to Redis that outlasts outages.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "common/log.hpp"
#include "orchestrator/store/condition.hpp"
#include "orchestrator/store/settings.hpp"

namespace skald::store {

struct Stopped {};

class Link {
 public:
  // A link with no `condition` leaves it to another to report outages.
  Link(const Settings& settings, std::stop_token stop, Condition* condition)
      : settings_{settings}, stop_{std::move(stop)}, condition_{condition} {}

  // Runs `work`, again on a new connection after each failure, until it succeeds. Throws Stopped when asked to stop.
  // Until proven() is called, a failure that waiting will not cure is thrown instead, as a std::runtime_error.
  auto persist(auto work) {
    while (true) {
      try {
        if (!redis_) check(redis_.emplace(settings_.address, stop_));
        if constexpr (std::is_void_v<decltype(work(*redis_))>) {
          work(*redis_);
          return note_success();
        } else {
          auto result = work(*redis_);
          note_success();
          return result;
        }
      } catch (const redis::Failure& failure) {
        note_failure(failure);
      }
    }
  }

  void check(redis::Connection& redis) {
    const redis::Reply info = check_durability(redis, settings_.durability);
    if (condition_ != nullptr) condition_->note_server(info);
  }

  void proven() { proven_ = true; }

  void pause(Duration length) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, stop_, length, [] { return false; });
    if (stop_.stop_requested()) throw Stopped{};
  }

 private:
  void note_success() {
    if (std::exchange(complaint_, {}).empty() || condition_ == nullptr) return;
    log::info("{} is serving again", settings_.shown_as);
    condition_->note_trouble({});
  }

  void note_failure(const redis::Failure& failure) {
    redis_.reset();
    if (stop_.stop_requested()) throw Stopped{};
    const std::string complaint = fmt::format("cannot use {}: {}", settings_.shown_as, failure.what());
    if (!proven_ && !failure.passing()) throw std::runtime_error{complaint};
    // A connection that was merely cut is worth another try at once.
    const bool first = complaint_.empty();
    if (std::exchange(complaint_, complaint) != complaint && condition_ != nullptr) {
      log::warning("{}; trying again", complaint);
      condition_->note_trouble(complaint);
    }
    if (!first) pause(Duration{50});
  }

  const Settings& settings_;
  std::stop_token stop_;
  Condition* condition_;
  bool proven_ = false;
  std::optional<redis::Connection> redis_;
  std::string complaint_;
};

}  // namespace skald::store
