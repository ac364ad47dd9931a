#include <deque>

#include "cli/backup/backup.hpp"
#include "cli/backup/event_copier.hpp"
#include "cli/backup/partition_copier.hpp"
#include "common/random.hpp"
#include "common/text.hpp"

namespace skald::backup {
namespace {

Header header_for(const Location& location) {
  const events::Keys event_keys{location.name_space};
  Shard first{location, 0}, bus{location, event_part};
  const redis::Reply meta = first.ask("HGETALL", first.meta);
  Header header{.id = random_id(),
                .name_space = location.name_space,
                .taken_at = wall_clock(),
                .partitions = static_cast<std::uint32_t>(number_at(meta, "partitions")),
                .secret = std::string{text_at(meta, "secret")},
                .saga_format = std::string{text_at(meta, "format")},
                .event_format = std::string{bus.ask("HGET", bus.meta, "format").text()}};
  if (header.event_format.empty() && bus.ask("EXISTS", event_keys.inbox).number() > 0) {
    header.event_format = events::known_format;
  }
  if (header.saga_format.empty() && header.event_format.empty()) {
    throw std::runtime_error{fmt::format("there is no namespace {} in this Redis", quote(location.name_space))};
  }
  if (header.saga_format == being_restored || header.event_format == being_restored) {
    throw std::runtime_error{
        fmt::format("the restore of the namespace {} has not finished", quote(location.name_space))};
  }
  require_known_formats(header);
  return header;
}

// An event may start or signal a saga, and a saga may publish an event. So that neither is lost between the two, the
// sagas are cut after the subscribers' cursors are read, and before the ends of their logs.
void cut_around(EventCopier& events, const std::function<void()>& cut_sagas) {
  constexpr int most_tries = 20;
  for (int tries = 0; tries < most_tries; ++tries) {
    events.copy_progress();
    cut_sagas();
    if (events.follow_logs()) return events.finish();
  }
  throw std::runtime_error{"events are trimmed faster than the backup can be written; give them a longer retention"};
}

}  // namespace

Header take(const Location& location, FileWriter::Sink sink) {
  Header header = header_for(location);
  FileWriter file{std::move(sink), header};
  std::deque<PartitionCopier> partitions;
  for (std::uint32_t number = 0; number < header.partitions; ++number) partitions.emplace_back(location, number, file);
  std::optional<EventCopier> events;
  if (!header.event_format.empty()) events.emplace(location, file);
  // In the order of their numbers, on which lock_lines.cpp relies.
  const auto cut_sagas = [&] {
    for (PartitionCopier& partition : partitions) partition.cut();
  };

  // The bulk of the logs goes first, so that the cuts which count lie close together.
  if (events) events->follow_logs();
  if (events) events->copy_receipts();
  cut_sagas();
  if (events) events->follow_logs();
  for (PartitionCopier& partition : partitions) partition.copy_lock_places();
  events ? cut_around(*events, cut_sagas) : cut_sagas();

  // The first partition numbers the definitions, so it goes last, and has every number that another has.
  for (std::size_t number = partitions.size(); number > 0; --number) partitions[number - 1].copy_definitions();
  for (PartitionCopier& partition : partitions) partition.copy_archive();
  file.finish();
  return header;
}

}  // namespace skald::backup
