#include "tests/sim/breaker.hpp"

#include <algorithm>

namespace skald::sim {
namespace {

bool surely_in_flight(const Sending& sending) { return sending.account->surely_in_flight(sending); }

}  // namespace

void Breaker::sent(const Sending& sending) {
  unproven_.push_back(&sending);
  if (erring_.size() < quota_.count || !moment_.complete) return;
  check(moment_.now >= quiet_until_, "no command leaves while its breaker is open");
  if (trial_ != nullptr && moment_.now < trial_->sent_at + quota_.period) {
    check(!surely_in_flight(*trial_), "a half-open breaker allows one trial at a time");
    check(!trial_->spent || trial_->perhaps_pending, "a breaker opens again when its trial errs");
  }
  trial_ = &sending;
  moment_.sights.add(Sight::breaker_trial);
}

void Breaker::heard_of(const Sending& sending) {
  if (sending.epoch != moment_.epoch && !std::ranges::contains(unproven_, &sending)) unproven_.push_back(&sending);
}

void Breaker::answered(const Sending& sending, Status status) {
  heard_of(sending);
  const bool in_time = surely_in_flight(sending) && !sending.perhaps_pending;
  if (status == Status::error) {
    if (!in_time) return;
    const bool was_closed = !perhaps_open();
    erring_.insert(sending.account);
    if (was_closed && erring_.size() == quota_.count) quiet_until_ = moment_.now + quota_.period;
    return;
  }
  if (moment_.now >= quiet_until_) {
    erring_.clear();
    trial_ = nullptr;
  }
  if (!in_time) return;
  std::erase(unproven_, &sending);
  // If all the errors came before this command left, its answer has closed the breaker and wiped the count.
  const auto ended = [](const Sending* other) { return !surely_in_flight(*other); };
  const auto since = [&](const Sending* other) { return ended(other) && other->ends_by + slack >= sending.sent_at; };
  if (sending.epoch == moment_.epoch && std::ranges::none_of(unproven_, since)) std::erase_if(unproven_, ended);
}

bool Breaker::perhaps_open() const {
  std::set<const Account*> suspects;
  for (const Sending* sending : unproven_) {
    if (!surely_in_flight(*sending)) suspects.insert(sending->account);
    if (suspects.size() == quota_.count) return true;
  }
  return false;
}

}  // namespace skald::sim
