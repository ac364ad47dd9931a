#include "events/waiting.hpp"

#include "common/limits.hpp"
#include "common/writer.hpp"

namespace skald::events {

Time Waiting::published() const {
  const Record held = Record::read(record);
  return held.kind == Record::Kind::replay ? held.published : Position::time_in(place.position);
}

std::string Waiting::stored(std::uint32_t attempts, Time due, std::string_view record) {
  std::string bytes;
  Writer{bytes}.write(attempts);
  Writer{bytes}.write(due.time_since_epoch().count());
  return bytes.append(record);
}

std::deque<std::string> waiting_positions(const Session& session, std::string_view subscriber, std::size_t partition) {
  const redis::Reply fields = session.ask("HKEYS", session.keys.waiting(subscriber, partition));
  std::deque<std::string> positions;
  for (std::size_t index = 0; index < fields.size(); ++index) positions.emplace_back(fields[index].text());
  std::ranges::sort(positions);
  return positions;
}

std::vector<Waiting> read_waiting(const Session& session, std::string_view subscriber,
                                  std::span<const Waiting::Place> places) {
  constexpr std::string_view script = R"(#!lua flags=no-writes
local values, budget = {}, ARGV[1] + 0
for at = 2, #ARGV, 2 do
  table.insert(values, redis.call('HGET', KEYS[ARGV[at] + 1], ARGV[at + 1]) or '')
  budget = budget - #values[#values]
  if budget <= 0 then break end
end
return values
)";
  if (places.empty()) return {};
  redis::Command command{"EVAL", script, partitions};
  for (std::size_t number = 0; number < partitions; ++number) command.add(session.keys.waiting(subscriber, number));
  command.add(limits::payload_bytes);
  for (const Waiting::Place& place : places) command.add(place.partition, place.position);
  const redis::Reply values = session.redis.ask(command);

  std::vector<Waiting> found;
  for (std::size_t index = 0; index < values.size(); ++index) {
    Waiting& waiting = found.emplace_back(Waiting{places[index]});
    std::string_view stored = values[index].text();
    if (stored.empty()) continue;
    waiting.attempts = static_cast<std::uint32_t>(take_number(stored));
    waiting.due = Time{Duration{take_number(stored)}};
    waiting.record = stored;
  }
  return found;
}

}  // namespace skald::events
