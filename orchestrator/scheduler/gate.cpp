#include "orchestrator/scheduler/gate.hpp"

namespace skald::scheduler {
namespace {

// Commands are spaced evenly. Those whose moment passed this recently may still go, since timers are not exact.
constexpr Duration rate_tolerance{5};

}  // namespace

Time Gate::opens_at(std::uint32_t held) const {
  if (trial_ || (policy_.concurrency && held >= *policy_.concurrency)) return never;
  return std::max(std::chrono::ceil<Duration>(next_slot_), trial_at_);
}

void Gate::passed(Time now, std::uint64_t flight) {
  if (policy_.rate) {
    const auto spacing = std::chrono::nanoseconds{policy_.rate->period} / policy_.rate->count;
    next_slot_ = (next_slot_ < now - rate_tolerance ? ExactTime{now} : next_slot_) + spacing;
  }
  if (tripped_) {
    trial_ = flight;
    ++trials_;
  }
}

void Gate::landed(std::uint64_t flight) {
  if (trial_ == flight) trial_.reset();
}

bool Gate::observe(Time now, saga::Serial serial, bool erred) {
  // While it is open, answers are to commands from before, and say nothing new.
  if (!policy_.breaker || now < trial_at_) return false;
  trial_.reset();
  if (!erred) {
    tripped_ = false;
    erring_.clear();
    return false;
  }
  if (!tripped_) erring_.insert(serial);
  if (erring_.size() < policy_.breaker->count) return false;
  tripped_ = true;
  trial_at_ = now + policy_.breaker->period;
  return true;
}

void Gate::write(MapWriter& fields, Time now) const {
  if (policy_.concurrency) fields.field("concurrency", *policy_.concurrency);
  if (policy_.rate)
    fields.field("rate", fmt::format("{}/{}", policy_.rate->count, format_duration(policy_.rate->period)));
  if (policy_.breaker) fields.field("breaker", !tripped_ ? "closed" : now < trial_at_ ? "open" : "half_open");
}

}  // namespace skald::scheduler
