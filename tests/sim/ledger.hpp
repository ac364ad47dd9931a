// The independent record of what happened, against which the orchestrator is checked. Each method throws a Violation
// if what it is told breaks a promise. What concerns one saga goes to its Account; what spans sagas is checked here.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "tests/sim/breaker.hpp"
#include "tests/sim/slots.hpp"

namespace skald::sim {

// What a client or worker sends. It may arrive any number of times.
struct Request {
  std::string bytes;
  std::function<void(Value reply)> on_reply;
  Time first_heard = never;
  bool settled = false;  // Its sender has had the answer.

  [[nodiscard]] Value message() const { return Value::trusted(bytes); }
};

class Ledger {
 public:
  Ledger(const Climate& climate, Sights& sights);

  void know(const Plan& plan) { plans_[plan.source] = &plan; }
  void pass_to(Time now) { moment_.now = now; }

  // A worker's message has arrived. If it also has a durable effect, replied() follows.
  void heard(ConnectionId from, Value message);
  // The request has counted, and this is its reply. For `resolve`, `history` is the saga's just afterwards.
  void replied(ConnectionId from, const Request& request, Value reply, Value history);
  // After the changes that the request led to.
  void shown(const Request& request, Value reply);
  void changed(Value change, bool to_observer);
  void sent(ConnectionId to, Value command);

  void closed(ConnectionId connection);
  void store_stalled(bool stalled) { store_served_since_ = stalled ? never : moment_.now; }
  void store_filled(bool full) { store_full_ = full; }
  void lease_held(bool held) { leased_ = held; }
  void something_was_lost() { moment_.complete = false; }
  void crashed();
  void restarted();

  // All the pages of one listing, whose first was asked for at `began`.
  void listed(Value query, Time began, const std::vector<std::string>& rows) const;

  [[nodiscard]] const std::deque<Account>& accounts() const { return accounts_; }
  [[nodiscard]] const Account* find(std::string_view id) const { return account_for(id); }

 private:
  // What a restart forgets.
  struct Tenure {
    Slots slots;
    std::array<std::optional<Breaker>, handler_count> breakers;
  };
  struct Version {
    const Plan* plan;
    Time defined_at;
  };

  [[nodiscard]] Account* account_for(std::string_view id) const;
  [[nodiscard]] Sending& sending_for(Value token) const;
  [[nodiscard]] bool perhaps_expired(const Account& account) const;
  [[nodiscard]] std::deque<Account*>& line_of(const Account& account);

  void defined(Value request, Value reply);
  void started(const Request& request, Value reply);
  void open_account(const Request& request, Value reply);
  void reported(ConnectionId from, Value report, std::string_view refusal);
  void leave_line(Account& account);
  void check_breaker(std::size_t handler) const;

  const Climate& climate_;
  Moment moment_;
  std::optional<Tenure> tenure_;
  Time store_served_since_;
  bool store_full_ = false;
  bool leased_ = true;

  std::map<std::string, const Plan*, std::less<>> plans_;  // By source.
  std::map<std::string, std::vector<Version>, std::less<>> versions_;
  std::deque<Account> accounts_;
  std::unordered_map<std::string_view, Account*> by_id_;  // The latest with each.
  std::deque<std::string> token_texts_;
  std::unordered_map<std::string_view, Sending*> by_token_;
  std::unordered_map<std::string, const Call*> by_key_;
  std::map<std::uint64_t, std::deque<Account*>> lock_lines_;
};

}  // namespace skald::sim
