// How the store is faring, for `health`. The writer's thread notes it, and any thread may ask.
#pragma once

#include <mutex>
#include <string>

#include "common/histogram.hpp"
#include "common/redis.hpp"

namespace skald::store {

class Condition {
 public:
  // From a reply to INFO.
  void note_server(const redis::Reply& info) {
    const std::lock_guard lock{mutex_};
    version_ = info.info("redis_version");
    used_memory_ = info.info_number("used_memory");
    max_memory_ = info.info_number("maxmemory");
    replicas_ = info.info_number("connected_slaves");
  }
  // Empty when all is well.
  void note_trouble(std::string trouble) {
    const std::lock_guard lock{mutex_};
    trouble_ = std::move(trouble);
  }
  void note_commit(std::chrono::nanoseconds took) {
    const std::lock_guard lock{mutex_};
    commits_.add(took);
  }

  void write(MapWriter& fields) const {
    const std::lock_guard lock{mutex_};
    if (!trouble_.empty()) fields.field("trouble", trouble_);
    if (!version_.empty()) {
      fields.field("version", version_).field("used_memory", used_memory_).field("maxmemory", max_memory_);
      fields.field("replicas", replicas_);
    }
    commits_.write(fields.key("commits"));
  }

 private:
  mutable std::mutex mutex_;
  std::string trouble_;
  std::string version_;
  std::uint64_t used_memory_ = 0;
  std::uint64_t max_memory_ = 0;
  std::uint64_t replicas_ = 0;
  Histogram commits_;
};

}  // namespace skald::store
