#include "common/redis_directory.hpp"

namespace skald::redis {
namespace {

constexpr Duration asking_interval{200};
constexpr Duration informant_timeout{1'000};
constexpr Duration proof_shelf_life{3'000};  // Sentinels ping every second.

}  // namespace

Directory::Directory(Address access, std::vector<Node> seeds, std::string name)
    : access_{std::move(access)},
      seeds_{std::move(seeds)},
      name_{std::move(name)},
      informants_(is_cluster() ? 1 : seeds_.size()) {
  access_.reply_timeout = informant_timeout;
}

std::string Directory::shown() const {
  std::string hosts;
  for (const Node& seed : seeds_) hosts += (hosts.empty() ? "" : ",") + seed.shown();
  return is_cluster() ? "+cluster://" + hosts : fmt::format("+sentinel://{}/{}", hosts, name_);
}

// Each Sentinel has a thread, so that a frozen one delays nothing. In a Cluster one node is asked until it fails.
void Directory::keep_asking(const std::stop_token& stop, std::size_t index) {
  const std::vector<Node> given = is_cluster() ? seeds_ : std::vector{seeds_[index]};
  std::vector<Node> candidates = given;
  std::optional<Connection> connection;
  for (std::size_t turn = 0; !stop.stop_requested();) {
    const Node asked = connection ? Node{connection->address().host, connection->address().port}
                                  : candidates[turn++ % candidates.size()];
    try {
      if (!connection) connection.emplace(access_.of(asked), stop);
      Report report = is_cluster() ? ask_cluster_node(*connection) : ask_sentinel(*connection, name_);
      candidates = given;
      candidates.append_range(report.informants);
      note(index, {.report = std::move(report)});
    } catch (const Failure& failure) {
      connection.reset();
      if (turn % candidates.size() != 0 && failure.passing()) continue;
      const std::string who = is_cluster() ? "the Cluster node" : "the Sentinel";
      note(index,
           {.failure = Failure{fmt::format("{} {}: {}", who, asked.shown(), failure.what()), failure.passing()}});
    }
    rest(asking_interval, stop);
  }
}

void Directory::note(std::size_t index, Informant informant) {
  const std::lock_guard lock{mutex_};
  informants_[index] = std::move(informant);
  reported_.notify_all();
  const Report* best = nullptr;
  for (const auto& [report, failure] : informants_) {
    if (report && (best == nullptr || report->epoch > best->epoch)) best = &*report;
  }
  // An epoch goes back only if the Sentinels have been set up anew, and then most of them say so.
  if (best == nullptr || (believed_ && best->epoch < believed_->epoch && !most_have_reported())) return;
  believed_ = *best;

  std::map<std::string, Reign> lasting;
  for (const Shard& shard : believed_->shards) lasting.insert(reigns_.extract(shard.primary.shown()));
  for (auto& [node, reign] : reigns_) reign.end.request_stop();
  reigns_ = std::move(lasting);
}

bool Directory::most_have_reported() const {
  const auto reports = std::ranges::count_if(informants_, [](const Informant& one) { return one.report.has_value(); });
  return static_cast<std::size_t>(reports) > informants_.size() / 2;
}

void Directory::await_first_reports(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  while (threads_.size() < informants_.size()) {
    threads_.emplace_back([this, index = threads_.size()](const std::stop_token& end) { keep_asking(end, index); });
  }
  const auto was_asked = [](const Informant& one) { return one.report || one.failure; };
  reported_.wait(lock, stop, [&] { return most_have_reported() || std::ranges::all_of(informants_, was_asked); });
  if (believed_) return;
  const Informant& most_telling = *std::ranges::max_element(
      informants_, {}, [](const Informant& one) { return one.failure && !one.failure->passing(); });
  throw most_telling.failure.value_or(Failure{"stopped", true});
}

Directory::Primary Directory::primary_for(std::string_view key, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  await_first_reports(lock, stop);
  const std::uint64_t slot = slot_of(key);
  for (const Shard& shard : believed_->shards) {
    if (shard.holds(slot)) return {shard.primary, reigns_[shard.primary.shown()].end.get_token()};
  }
  throw Failure{fmt::format("no node of the Cluster serves slot {}", slot), true};
}

Directory::Primary Directory::primary_at(const Node& node) {
  const std::lock_guard lock{mutex_};
  const Node& primary = shard_at(node).primary;
  return {primary, reigns_[primary.shown()].end.get_token()};
}

std::vector<std::string> Directory::sample_keys() {
  std::unique_lock lock{mutex_};
  await_first_reports(lock, {});
  std::vector<std::string> keys;
  for (const Shard& shard : believed_->shards) {
    if (shard.slots.empty()) continue;
    std::uint64_t number = 0;
    while (!shard.holds(slot_of(std::to_string(number)))) ++number;
    keys.push_back(std::to_string(number));
  }
  return keys;
}

const Shard& Directory::shard_at(const Node& node) const {
  for (const Shard& shard : believed_->shards) {
    if (shard.is(node)) return shard;
  }
  throw Failure::redirection(node.shown() + " is not known as a primary");
}

// Whether it has been seen with the majority since then, and nobody has begun to replace it.
bool Directory::secure_since(const Shard& shard, Instant time) const {
  bool seen = false;
  for (const auto& [report, failure] : informants_) {
    if (!report) continue;
    if (report->asked < time) return false;
    for (const Shard& view : report->shards) {
      if (view.failing_over) return false;
      seen = seen || (view.primary == shard.primary && view.with_majority > time);
    }
  }
  return seen;
}

// Any replica may be promoted, so all must have the write. One that falls silent may be on the far side of a cut, about
// to be promoted there. Only if the primary proves to be on the majority's side is it left behind, for then a failover
// will prefer a fresher one. The last is never left behind.
Directory::Quorum Directory::quorum_for(const Node& primary, Attendance attendance) {
  const std::lock_guard lock{mutex_};
  const Shard& shard = shard_at(primary);
  const Instant now = std::chrono::steady_clock::now();
  // A Cluster's primary stops by itself when it is cut off or asked to give way. Sentinel's does neither, so there the
  // proof must be recent, and newer than any sign that a replica came back, perhaps to be promoted.
  if (is_cluster()) attendance = {attendance.keeping_up};
  Reign& reign = reigns_[shard.primary.shown()];
  if (std::exchange(reign.attendance, attendance) != attendance) reign.changed = now;
  const Instant since = is_cluster() ? reign.changed : std::max(reign.changed, now - proof_shelf_life);

  const std::size_t all = std::max(shard.replicas, attendance.keeping_up);
  const bool fewer_will_do = attendance.keeping_up > 0 && shard.freshest_succeeds && secure_since(shard, since);
  const std::size_t needed = fewer_will_do ? attendance.keeping_up : all;
  return {needed, needed == all};
}

}  // namespace skald::redis
