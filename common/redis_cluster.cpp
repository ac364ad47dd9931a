#include <boost/crc.hpp>

#include "common/redis_report.hpp"

namespace skald::redis {
namespace {

// A line of CLUSTER NODES: id ip:port@bus[,host] flags primary ping-sent pong-received epoch link slots...
class Member {
 public:
  explicit Member(std::string_view line) : words_{split(line, ' ')} {
    if (words_.size() < first_slot) throw Failure{"it describes its Cluster in an unexpected way", false};
  }

  [[nodiscard]] bool is(std::string_view flag) const { return std::ranges::contains(split(words_[2], ','), flag); }
  [[nodiscard]] bool follows(const Member& other) const { return words_[3] == other.words_[0]; }
  [[nodiscard]] Node by_number() const { return Node::from(words_[1].substr(0, words_[1].find('@'))); }

  // A node that has met no other does not know its own address.
  [[nodiscard]] Node node(const std::string& informant) const {
    Node node = by_number();
    if (const auto names = split(words_[1], ','); names.size() > 1 && !names[1].empty()) node.host = names[1];
    if (node.host.empty()) node.host = informant;
    return node;
  }

  [[nodiscard]] Duration silence(Duration now) const {
    return is("myself") ? Duration{} : std::max(Duration{}, now - Duration{number_in(words_[5])});
  }

  [[nodiscard]] auto slots() const {
    decltype(Shard::slots) ranges;
    for (std::size_t index = first_slot; index < words_.size(); ++index) {
      const std::string_view range = words_[index];
      if (range.starts_with('[')) continue;  // One in migration, which its owner also lists in the usual way.
      ranges.emplace_back(number_in(range), number_in(range.substr(range.find('-') + 1)));
    }
    return ranges;
  }

 private:
  static constexpr std::size_t first_slot = 8;

  std::vector<std::string_view> words_;
};

Shard shard_led_by(const Member& primary, const std::vector<Member>& members, const std::string& informant) {
  Shard shard{.primary = primary.node(informant), .alias = primary.by_number().host, .slots = primary.slots()};
  for (const Member& member : members) {
    if (!member.follows(primary)) continue;
    ++shard.replicas;
    if (member.is("nofailover")) shard.freshest_succeeds = false;
  }
  return shard;
}

}  // namespace

Report ask_cluster_node(Connection& node) {
  Report report;
  for (const Command& command : {Command{"CLUSTER", "INFO"}, Command{"CLUSTER", "NODES"}, Command{"TIME"}}) {
    node.queue(command);
  }
  // So says a node that is cut off from the majority too, and its view is not to be trusted.
  if (!node.receive().text().contains("cluster_state:ok")) {
    throw Failure{"the Cluster is down", true};
  }
  const Reply lines = node.receive();
  const Reply time = node.receive();
  const Duration now{time[0].number() * 1000 + time[1].number() / 1000};

  std::vector<Member> members;
  std::vector<Duration> silences;
  for (const std::string_view line : split(lines.text(), '\n')) {
    const Member& member = members.emplace_back(line);
    if (!member.slots().empty()) silences.push_back(member.silence(now));
  }
  const Duration of_majority = silence_of_majority(silences);
  for (const Member& member : members) {
    if (member.is("noaddr") || member.is("handshake")) continue;
    if (!member.is("fail")) report.informants.push_back(member.node(node.address().host));
    if (!member.is("master")) continue;
    Shard& shard = report.shards.emplace_back(shard_led_by(member, members, node.address().host));
    shard.with_majority = report.asked - std::max(member.silence(now), of_majority);
  }
  return report;
}

std::uint64_t slot_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  return boost::crc<16, 0x1021, 0, 0, false, false>(key.data(), key.size()) % slot_count;
}

}  // namespace skald::redis
