// The way to one part's keys, wherever they are.
#pragma once

#include <set>

#include "cli/backup/file.hpp"
#include "common/redis_durability.hpp"

namespace skald::backup {

struct Location {
  redis::Address address;
  std::string name_space;
  redis::Durability durability = redis::Durability::relaxed;
};

// Commands for a script to run, each on one key.
class Calls {
 public:
  // `command` names the key too.
  void add(const std::string& key, const redis::Command& command);
  // The script's KEYS begin with `first_key`. After `leading`, its ARGV has each call's key, count of words, and words.
  [[nodiscard]] redis::Command run_by(std::string_view script, const std::string& first_key,
                                      const redis::Command& leading = {}) const;

 private:
  std::set<std::string> keys_;
  redis::Command words_;
};

// It follows a resharding. Unlike a redis::Link it does not sit out a restart or failover, after which what has been
// read or written so far might not be true any more: it throws redis::Failure.
class Shard {
 public:
  Shard(const Location& where, Part which);

  // `work` takes a connection, and must be safe to repeat.
  auto run(const auto& work) {
    for (Setback setback;;) {
      try {
        return work(connection());
      } catch (const redis::Failure& failure) {
        if (!worth_another_try(failure, setback)) throw;
      }
    }
  }
  template <typename... Words>
  redis::Reply ask(const Words&... words) {
    return run([command = redis::Command{words...}](redis::Connection& redis) { return redis.ask(command); });
  }

  const Location& location;
  const Part part;
  const std::string prefix;
  const std::string meta = prefix + "meta";

 private:
  struct Setback {
    std::optional<std::chrono::steady_clock::time_point> redirected_at;
    bool cut = false;
  };

  redis::Connection& connection();
  bool worth_another_try(const redis::Failure& failure, Setback& setback);

  std::optional<redis::Connection> redis_;
  std::string run_id_;
};

// Gives `visit` each page of a SCAN, HSCAN or ZSCAN, whose cursor goes between `command` and `options`.
void for_each_page(redis::Connection& redis, const redis::Command& command, const redis::Command& options,
                   const std::function<void(redis::Element)>& visit);

// In a reply to HGETALL or XINFO. Empty or zero if it is not there.
std::string_view text_at(redis::Element fields, std::string_view name);
std::uint64_t number_at(redis::Element fields, std::string_view name);

}  // namespace skald::backup
