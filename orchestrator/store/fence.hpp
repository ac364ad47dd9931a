// Ownership of a partition. Each commit carries the owner's token and the next number, and a script checks both before
// it writes. So a commit that is sent twice counts once, and an owner that has been replaced can write nothing.
#pragma once

#include <chrono>
#include <deque>
#include <string>

#include "orchestrator/store/settings.hpp"
#include "orchestrator/store/shortcut.hpp"

namespace skald::store {

// How long other orchestrators leave the partition alone after a commit.
inline constexpr Duration lease{4'000};

// Another orchestrator has taken the partition over.
struct Deposed {};

class Fence {
 public:
  Fence(const Keys& keys, Durability durability);

  // False while another orchestrator holds the lease. Creates the namespace if it is new.
  [[nodiscard]] bool try_to_take(redis::Connection& redis);

  // Numbers the transaction. With `keep_lease` false, it hands the partition over.
  void prepare(Transaction transaction, bool keep_lease);
  // Sees to it that Redis has all that was prepared; after a redis::Failure, call it again.
  // Throws Deposed, or std::runtime_error if Redis has lost commits that cannot be written again.
  void commit(redis::Connection& redis);

  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] bool has_prepared() const { return committed_ < prepared_; }
  [[nodiscard]] std::uint64_t committed() const { return committed_; }
  // At the last commit, another orchestrator was waiting for the partition.
  [[nodiscard]] bool asked_for() const { return asked_for_; }

 private:
  struct Commit {
    std::uint64_t number;
    Transaction transaction;
    bool keeps_lease;
  };
  struct Verdict;
  enum class Way : bool { round, shortcut };

  [[nodiscard]] redis::Command script_for(const Commit& commit, Way way) const;
  Verdict send(redis::Connection& redis, const Commit& commit);
  void forget_old_commits();

  const Keys& keys_;
  Durability durability_;
  std::string token_;
  std::string server_;  // The run id of the last Redis that we were at.
  Shortcut shortcut_{keys_, token_};

  std::uint64_t prepared_ = 0;
  std::uint64_t committed_ = 0;
  bool asked_for_ = false;
  // The latest commits, up to `prepared_`, in case Redis comes back without them.
  std::deque<Commit> recent_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace skald::store
