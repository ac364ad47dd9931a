// Sends commits so that their payloads need not pass through Lua, which hashes and copies every byte that it is given.
//
// On the heels of each commit, it WATCHes the key of the fence, reads it, and opens a MULTI. If the fence then stood
// just before the next commit, that commit's calls can go into the MULTI as they are: Redis runs them only if the fence
// is untouched. In every other case the commit's script does the writing, and the checking.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "orchestrator/store/transaction.hpp"

namespace skald::store {

class Shortcut {
 public:
  Shortcut(const Keys& keys, const std::string& token) : keys_{keys}, token_{token} {}

  [[nodiscard]] bool is_open(const redis::Connection& redis, std::uint64_t number,
                             const Transaction& transaction) const;
  // Runs the calls and then `script`, as one. Gives the replies of them all, or nothing if nothing has been written.
  // Throws std::runtime_error if only some have.
  std::optional<redis::Reply> take(redis::Connection& redis, const Transaction& transaction,
                                   const redis::Command& script);
  // For a script that holds the calls itself. Gives its reply.
  redis::Reply go_round(redis::Connection& redis, const redis::Command& script);
  // A script has made these writes.
  void note_written(const Transaction& transaction);

 private:
  redis::Reply send_and_reopen(redis::Connection& redis, const redis::Command& last, std::size_t queued_before);
  void rest() { commits_to_rest_ = 1024; }

  const Keys& keys_;
  const std::string& token_;
  std::uint64_t open_for_ = 0;
  // A full Redis refuses a MULTI, and so may an ACL.
  std::uint32_t commits_to_rest_ = 0;
  // Unlike a script, a MULTI goes on after a call that fails. So it is given only keys that have proved to be ours.
  std::unordered_set<std::string> written_;
};

}  // namespace skald::store
