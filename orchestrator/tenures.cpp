#include "orchestrator/tenures.hpp"

#include <algorithm>

#include "common/log.hpp"

namespace skald {
namespace {

using namespace std::chrono_literals;
using scheduler::Service;
using store::RedisStore;

// For the requests that a scheduler has taken already.
constexpr auto longest_drain = 100ms;
// If the roll is within reach for so long while a partition's own Redis is not, another orchestrator should try.
constexpr auto out_of_reach = store::lease + 1s;

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace

Tenures::Tenures(store::Settings settings, store::Charter charter, fleet::Member self, store::Roster& roster,
                 fleet::Host& host, const Wakeup& wakeup)
    : settings_{std::move(settings)},
      charter_{std::move(charter)},
      roster_{roster},
      host_{host},
      wakeup_{wakeup},
      self_{std::move(self)} {}

Tenures::~Tenures() {
  host_.leave();
  for (auto& [partition, tenure] : tenures_) drop(partition, tenure);
}

void Tenures::follow(fleet::Roll roll) {
  roll_ = std::move(roll);
  reassign();
}

void Tenures::leave() {
  self_.leaving = true;
  host_.leave();
}

void Tenures::reassign() {
  // We know better than the roll what we have.
  std::ranges::replace_if(roll_, [&](const fleet::Member& member) { return member.id == self_.id; }, self_);
  const auto count = static_cast<Partition>(charter_.partitions);
  const std::vector<const fleet::Member*> owners = owners_in(roll_, count);
  const std::vector<const fleet::Member*> assigned = assignment_for(roll_, count);
  wanted_.clear();
  owned_by_others_.clear();
  for (Partition partition = 0; partition < count; ++partition) {
    if (assigned[partition] != nullptr && assigned[partition]->id == self_.id) wanted_.insert(partition);
    const fleet::Member* owner = owners[partition];
    if (owner != nullptr && owner->id != self_.id) owned_by_others_.insert(partition);
  }
}

bool Tenures::turn() {
  const Clock::time_point now = Clock::now();
  bool took_over = false;
  for (auto& [partition, tenure] : tenures_) took_over = take_events(partition, tenure) || took_over;
  for (const auto& [partition, tenure] : tenures_) watch_reach(partition, tenure);
  if (self_ != declared_) reassign();
  for (auto& [partition, tenure] : tenures_) advance(partition, tenure, now);
  std::erase_if(tenures_, [](const auto& entry) { return entry.second.stage == Tenure::Stage::over; });
  if (self_ != declared_) {
    roster_.declare(declared_ = self_);
    reassign();
  }
  for (const Partition partition : wanted_) {
    if (!tenures_.contains(partition) && on_the_roll()) {
      tenures_.try_emplace(partition, settings_, store::Keys{settings_.name_space, partition, charter_}, wakeup_);
    }
  }
  return took_over;
}

bool Tenures::take_events(Partition partition, Tenure& tenure) {
  bool took_over = false;
  const auto adopt = [&](scheduler::Recovered& recovered) {
    self_.owned[partition] = recovered.epoch;
    log::info("took over partition {}, with {} unfinished sagas", partition, recovered.sagas.size());
    tenure.scheduler = &host_.adopt(partition, tenure.store, std::move(recovered));
    tenure.stage = Tenure::Stage::serving;
    took_over = true;
  };
  const auto end = [&] {
    drop(partition, tenure);
    tenure.stage = Tenure::Stage::over;
  };
  const Overloaded on{
      adopt,
      [&](RedisStore::Committed& committed) {
        if (tenure.scheduler != nullptr) tenure.scheduler->committed(committed.batch);
      },
      [&](scheduler::Fetched& fetched) {
        if (tenure.scheduler != nullptr) tenure.scheduler->fetched(std::move(fetched));
      },
      [&](scheduler::Browsed& browsed) {
        if (tenure.scheduler != nullptr) tenure.scheduler->browsed(std::move(browsed));
      },
      [&](store::Deposed&) {
        log::warning("another orchestrator has taken partition {} over", partition);
        end();
      },
      [&](RedisStore::HandedOver&) {
        log::info("handed partition {} over", partition);
        end();
      },
      [](RedisStore::Failed& failed) { throw std::runtime_error{failed.why}; },
  };
  for (RedisStore::Event& event : tenure.store.take_events()) std::visit(on, event);
  return took_over;
}

void Tenures::advance(Partition partition, Tenure& tenure, Clock::time_point now) {
  using enum Tenure::Stage;
  // Without the roll we cannot know what we should have, and nobody forwards to us. So whoever asks knows better.
  const bool wanted = wanted_.contains(partition) && (on_the_roll() || !tenure.store.asked_for());
  const bool leased = tenure.store.leased();
  if (tenure.stage == seeking && !wanted && !leased && !self_.shunned.contains(partition)) tenure.stage = over;
  if (tenure.stage == serving && !leased && owned_by_others_.contains(partition)) {
    release(tenure);
    drop(partition, tenure);
  }
  if (tenure.stage == serving && leased && !wanted) {
    self_.owned.erase(partition);
    tenure.stage = draining;
    tenure.since = now;
  }
  if (tenure.stage == draining && (tenure.scheduler->drained() || now - tenure.since > longest_drain)) release(tenure);
  if (tenure.stage == releasing && !leased && now - tenure.since > store::lease) drop(partition, tenure);
  if (tenure.scheduler == nullptr) return;
  tenure.scheduler->set_service(tenure.stage != serving ? Service::leaving
                                : leased                ? Service::leased
                                                        : Service::lapsed);
}

// A shunned partition keeps its tenure, whose store goes on trying. Only its success brings the partition back to us.
void Tenures::watch_reach(Partition partition, const Tenure& tenure) {
  if (tenure.stage == Tenure::Stage::over || tenure.store.out_of_reach_for() <= out_of_reach) {
    self_.shunned.erase(partition);
  } else if (roster_.in_touch_for() > out_of_reach && self_.shunned.insert(partition).second) {
    log::warning("cannot reach the Redis of partition {}; leaving it to any orchestrator that can", partition);
  }
}

// The store stays until Redis has told it how it ended. It alone can write again, or report, what Redis may have lost.
void Tenures::release(Tenure& tenure) {
  tenure.store.hand_over();
  tenure.stage = Tenure::Stage::releasing;
}

void Tenures::drop(Partition partition, Tenure& tenure) {
  self_.owned.erase(partition);
  if (std::exchange(tenure.scheduler, nullptr) != nullptr) host_.drop(partition);
}

bool Tenures::unsettled() const {
  const auto is_yet_to_seek = [this](Partition partition) { return !tenures_.contains(partition); };
  return std::ranges::any_of(wanted_, is_yet_to_seek) || std::ranges::any_of(tenures_, [](const auto& entry) {
           return entry.second.stage != Tenure::Stage::serving || !entry.second.store.leased();
         });
}

bool Tenures::all_handed_over() const {
  return std::ranges::none_of(tenures_, [](const auto& entry) {
    const Tenure& tenure = entry.second;
    return tenure.store.leased() || (tenure.scheduler != nullptr && tenure.stage != Tenure::Stage::serving);
  });
}

bool Tenures::any_lapsed() const {
  return std::ranges::any_of(tenures_, [this](const auto& entry) {
    return !entry.second.store.leased() && !owned_by_others_.contains(entry.first);
  });
}

const store::Condition* Tenures::condition() const {
  const auto worst =
      std::ranges::min_element(tenures_, {}, [](const auto& entry) { return entry.second.store.leased(); });
  return worst == tenures_.end() ? nullptr : &worst->second.store.condition();
}

}  // namespace skald
