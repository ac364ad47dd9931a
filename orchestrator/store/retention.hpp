// Deletes finished sagas when their time is up, in slices that ride along with other commits.
#pragma once

#include <map>

#include "orchestrator/store/transaction.hpp"

namespace skald::store {

class Retention {
 public:
  Retention(const Keys& keys, Duration length) : keys_{keys}, length_{length} {}

  // The shelf may hold a saga that was archived at this time.
  void watch(const scheduler::Shelf& shelf, Time archived_at);
  [[nodiscard]] Time next_due() const { return next_due_; }

  // Adds a slice of what is due. The transaction must be committed before the next call.
  // It adds nothing while Redis lacks the commit `committed`, because the shelves would then mislead.
  void expire(redis::Connection& redis, std::uint64_t committed, Time now, Transaction& transaction);

 private:
  [[nodiscard]] Time due_for(Time archived_at) const;
  // Says when the shelf is next due, and takes what it expired from `budget`.
  Time expire_shelf(redis::Connection& redis, const std::string& shelf, Time now, Transaction& transaction,
                    std::size_t& budget) const;

  const Keys& keys_;
  Duration length_;
  std::map<scheduler::Shelf, Time> due_;
  Time next_due_ = never;
};

}  // namespace skald::store
