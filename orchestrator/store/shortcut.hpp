// Spares the archive's journals the way through Lua, which hashes and copies every byte that it is given.
//
// On the heels of each commit, it WATCHes the key of the fence, reads it, and opens a MULTI. If the fence then stood
// just before the next commit, some of that commit's calls can go ahead of its script in the MULTI: Redis runs them
// only if the fence is untouched. The script still decides whether the commit counts: see Transaction::Call.
#pragma once

#include <optional>
#include <string>

#include "orchestrator/store/transaction.hpp"

namespace skald::store {

class Shortcut {
 public:
  Shortcut(const Keys& keys, const std::string& token) : keys_{keys}, token_{token} {}

  [[nodiscard]] bool is_open(const redis::Connection& redis, std::uint64_t number) const {
    return redis.multi_left_open && number == open_for_;
  }
  // Runs the calls that may go ahead, and then `script`. Gives all their replies, or nothing if the script failed.
  std::optional<redis::Reply> take(redis::Connection& redis, const Transaction& transaction,
                                   const redis::Command& script);
  // For a script that holds all the calls itself. Gives its reply.
  redis::Reply go_round(redis::Connection& redis, const redis::Command& script);

 private:
  // A full Redis refuses a MULTI's writes, and so may an ACL. Trying at every commit would double what is sent.
  static constexpr std::uint32_t commits_after_a_refusal = 1024;

  redis::Reply send_and_reopen(redis::Connection& redis, const redis::Command& last, std::size_t queued_before);

  const Keys& keys_;
  const std::string& token_;
  std::uint64_t open_for_ = 0;
  std::uint32_t commits_until_retry_ = 0;
};

}  // namespace skald::store
