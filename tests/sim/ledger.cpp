#include "tests/sim/ledger.hpp"

#include <algorithm>

namespace skald::sim {
namespace {

std::string_view refusal_in(Value reply) {
  return reply["ok"].boolean() == true ? std::string_view{} : text_of(reply["error"]["code"]);
}

}  // namespace

Ledger::Ledger(const Climate& climate, Sights& sights) : climate_{climate}, moment_{.sights = sights} {}

Account* Ledger::account_for(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

Sending& Ledger::sending_for(Value token) const { return *by_token_.at(text_of(token)); }

bool Ledger::perhaps_expired(const Account& account) const {
  return account.retired_at() <= moment_.now - climate_.retention;
}

std::deque<Account*>& Ledger::line_of(const Account& account) {
  return lock_lines_[account.start()["input"]["lock"].natural().value()];
}

void Ledger::heard(ConnectionId from, Value message) {
  const std::string_view op = text_of(message["op"]);
  if (op == "outcome" || op == "release") return tenure_->slots.freed(from, sending_for(message["token"]));
  if (op != "hello") return;
  std::vector<const Sending*> holding;
  for (const Value token : message["holding"].elements()) {
    Sending& sending = sending_for(token);
    if (auto& breaker = tenure_->breakers.at(sending.handler)) breaker->heard_of(sending);
    sending.account->claimed(sending, from);
    if (!std::ranges::contains(holding, &sending)) holding.push_back(&sending);
  }
  tenure_->slots.greeted(from, message, holding);
}

void Ledger::replied(ConnectionId from, const Request& request, Value reply, Value history) {
  const Value message = request.message();
  const std::string_view op = text_of(message["op"]);
  const std::string_view refusal = refusal_in(reply);
  if (op == "outcome" || op == "extend" || op == "release") return reported(from, message, refusal);
  if (op == "start") return started(request, reply);
  if (op == "define") return defined(message, reply);
  if (message["id"].is_nil()) return check(refusal.empty(), "a good request is not refused");

  Account* account = account_for(text_of(message["id"]));
  if (refusal == "not_found") {
    return check(account == nullptr || perhaps_expired(*account), "rules 1 and 10: a saga is kept for its retention");
  }
  check(account != nullptr, "rule 1: a saga that no reply has told of does not exist");
  if (op == "cancel") account->cancelled(refusal);
  if (op == "signal") account->signalled(message, refusal);
  if (op == "retry") account->retried(reply);
  if (op == "resolve") account->resolved(message, refusal, history);
  if (op == "subscribe") account->subscribed(reply);
}

void Ledger::reported(ConnectionId from, Value report, std::string_view refusal) {
  Sending& sending = sending_for(report["token"]);
  Account& account = *sending.account;
  if (refusal == "unavailable") return;
  if (refusal == "not_found") return check(perhaps_expired(account), "rule 9: a token is valid across restarts");
  std::optional<Breaker>& breaker = tenure_->breakers.at(sending.handler);
  const std::string_view op = text_of(report["op"]);
  if (op == "release") return account.released(sending, from);
  if (op == "extend") {
    if (breaker) breaker->heard_of(sending);
    return account.extended(sending, refusal.empty());
  }
  const bool oversize = !check_payload(report["output"], "output");
  check(refusal == (oversize ? "too_large" : ""), "an outcome is refused only for an oversize output");
  if (breaker) breaker->answered(sending, saga::statuses.find(text_of(report["status"])).value());
  account.answered(sending, report, oversize);
}

void Ledger::defined(Value request, Value reply) {
  const std::string_view source = text_of(request["source"]);
  const Plan* plan = plans_.find(source.substr(0, source.find('#')))->second;
  std::vector<Version>& versions = versions_[plan->name];
  if (versions.empty() || versions.back().plan != plan) versions.push_back({plan, moment_.now});
  check(reply["version"].natural() == versions.size(), "rule 11: new content, and only that, gets the next version");
  if (versions.size() > 1) moment_.sights.add(Sight::new_version);
}

void Ledger::started(const Request& request, Value reply) {
  const Value start = request.message();
  const std::string_view refusal = refusal_in(reply);
  const Account* earlier = account_for(text_of((refusal.empty() ? reply : start)["id"]));
  if (refusal.empty() && reply["existing"].is_nil()) {
    check(earlier == nullptr || perhaps_expired(*earlier), "rule 10: starting an existing id starts nothing");
    if (earlier != nullptr) moment_.sights.add(Sight::id_reused);
    return open_account(request, reply);
  }
  check(earlier != nullptr, "rule 1: a saga that no reply has told of does not exist");
  const bool same = earlier->plan().name == start["saga"].text() &&
                    earlier->start()["input"]["order"].natural() == start["input"]["order"].natural();
  check(refusal == (same ? "" : "conflict"), "rule 10: an equal start returns the saga, and another is a conflict");
  moment_.sights.add(same ? Sight::start_repeated : Sight::id_conflict);
}

void Ledger::open_account(const Request& request, Value reply) {
  check(!store_full_, "rule 14: a full store refuses `start`");
  const std::vector<Version>& versions = versions_[std::string{text_of(request.message()["saga"])}];
  const std::uint64_t number = reply["version"].natural().value_or(0);
  check(
      number - 1 < versions.size() && (number == versions.size() || versions[number].defined_at >= request.first_heard),
      "rule 11: the latest version serves new starts");
  const Plan& plan = *versions[number - 1].plan;
  Account& account = accounts_.emplace_back(plan, request.message(), reply, moment_, climate_.policies);
  by_id_[account.id()] = &account;
  moment_.sights.add(Sight::started);
  if (!plan.locks) return;
  line_of(account).push_back(&account);
  line_of(account).size() == 1 ? account.grant_lock() : moment_.sights.add(Sight::waited_for_lock);
}

void Ledger::leave_line(Account& account) {
  std::deque<Account*>& line = line_of(account);
  const bool held = line.front() == &account;
  std::erase(line, &account);
  if (held && !line.empty()) line.front()->grant_lock();
}

void Ledger::shown(const Request& request, Value reply) {
  if (const Value token = request.message()["token"]; !token.is_nil()) return sending_for(token).account->audit();
  Account* account = account_for(text_of(reply["id"]));
  if (account == nullptr) return;
  account->shown(reply);
  if (const auto wait = request.message()["wait"].integer()) {
    const bool settled = is_final(account->state()) || account->state() == State::stuck;
    return check(settled || moment_.now >= request.first_heard + Duration{*wait},
                 "a reply waits as long as it was asked");
  }
  account->audit();
  if (request.message()["op"].text() == "status" && account->plan().locks && !account->has_ended()) {
    check(reply["lock"]["holder"].text() == line_of(*account).front()->id(), "rule 13: status shows the lock's holder");
  }
  const std::string_view trouble = text_of(reply["trouble"]);
  for (std::size_t handler = 0; handler < handler_count && trouble.find("breaker") != trouble.npos; ++handler) {
    if (trouble.find(handlers.of(handler)) != trouble.npos) check_breaker(handler);
  }
}

void Ledger::check_breaker(std::size_t handler) const {
  const std::optional<Breaker>& breaker = tenure_->breakers.at(handler);
  check(breaker && breaker->perhaps_open(), "a breaker opens only after errors in enough different sagas");
}

void Ledger::changed(Value change, bool to_observer) {
  Account* account = account_for(text_of(change["id"]));
  check(account != nullptr, "rule 1: a saga that no reply has told of does not exist");
  if (!to_observer) return account->told_subscriber();
  const State before = account->state();
  const bool in_line = account->plan().locks && !account->has_ended();
  account->changed(change);
  if (in_line && account->has_ended()) leave_line(*account);
  if (const Value cause = change["cause"]; before == State::running && cause["code"].text() == "breaker_open") {
    check_breaker(account->plan().steps.at(*step_names.find(text_of(cause["step"]))).handler);
  }
}

void Ledger::sent(ConnectionId to, Value command) {
  check(leased_, "no command leaves without the lease");
  Account* account = account_for(text_of(command["id"]));
  check(account != nullptr, "rule 1: no command leaves before its saga is committed");
  const std::size_t handler = handlers.find(text_of(command["handler"])).value();
  Sending& sending =
      account->sent(command, to, std::max(store_served_since_, tenure_->slots.unhindered_since(handler)));

  const std::string& token = token_texts_.emplace_back(text_of(command["token"]));
  check(by_token_.emplace(token, &sending).second, "each sending has its own token");
  check(by_key_.try_emplace(sending.call->key, sending.call).first->second == sending.call,
        "rule 2: keys differ between phases, steps, items and sagas");
  tenure_->slots.sent(sending);
  if (auto& breaker = tenure_->breakers.at(handler)) breaker->sent(sending);
}

void Ledger::closed(ConnectionId connection) {
  tenure_->slots.closed(connection);
  for (Account& account : accounts_) account.closed(connection);
}

void Ledger::crashed() {
  for (Account& account : accounts_) account.crashed();
}

void Ledger::restarted() {
  ++moment_.epoch;
  moment_.resumed_at = moment_.now;
  moment_.complete = leased_ = true;
  store_stalled(false);
  tenure_.emplace(Tenure{{moment_, climate_.policies}});
  for (const auto& [name, policy] : climate_.policies) {
    if (policy.breaker) tenure_->breakers.at(*handlers.find(name)).emplace(moment_, *policy.breaker);
  }
  for (Account& account : accounts_) account.restarted();
}

// A saga that a late answer brings back from the archive meanwhile may be missed, or listed twice.
void Ledger::listed(Value query, Time began, const std::vector<std::string>& rows) const {
  const auto passes = [&](std::string_view key, std::string_view value) {
    return query[key].text().value_or(value) == value;
  };
  std::multiset<std::pair<std::string_view, Time>> seen;
  for (const std::string& bytes : rows) {
    const Value row = Value::trusted(bytes);
    const bool troubled = !row["trouble"].is_nil();
    check(passes("saga", text_of(row["saga"])) && passes("state", text_of(row["state"])) &&
              query["troubled"].boolean().value_or(troubled) == troubled,
          "`list` gives only the sagas that were asked for");
    seen.emplace(text_of(row["id"]), time_of(row["started_at"]));
  }
  for (const Account& account : accounts_) {
    if (account.revisited()) continue;
    const std::size_t times = seen.count({account.id(), account.started_at()});
    check(times <= 1, "`list` gives each saga once");
    const bool state_matched =
        query["state"].is_nil() || (account.state_since() < began && passes("state", saga::states.of(account.state())));
    const bool matched_throughout = account.started_at() < began && !perhaps_expired(account) && state_matched &&
                                    passes("saga", account.plan().name) && query["troubled"].is_nil();
    check(times == 1 || !matched_throughout, "`list` misses no saga that matches from its first page to its last");
  }
}

}  // namespace skald::sim
