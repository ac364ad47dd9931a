#include "events/membership.hpp"

#include "common/random.hpp"
#include "events/registry.hpp"
#include "events/waiting.hpp"

namespace skald::events {
namespace {

constexpr auto steps = names<Membership::Step>("join", "stay", "leave");

}  // namespace

VersionNames version_names(redis::Element list) {
  VersionNames names;
  for (std::size_t index = 0; index < list.size(); ++index) names.emplace(list[index].text());
  return names;
}

Membership::Membership(const Declaration& declaration)
    : declaration_{&declaration},
      version_{version_of(declaration)},
      process_{fmt::format("{}:{:x}:", version_, random_number())},
      token_{process_ + random_id()} {}

Membership Membership::next() const {
  Membership following = *this;
  following.token_ = process_ + random_id();
  return following;
}

Result<Attendance> Membership::attend(const Session& session, Step step) const {
  static constexpr std::string_view script =
#include "attend.lua.inc"
      ;
  if (step == Step::join) {
    if (const auto enrolled = enrol(session, *declaration_); !enrolled) return pass_on(enrolled);
  }
  const Keys& keys = session.keys;
  const std::string& name = declaration_->subscriber;
  redis::Command command{"EVAL", script, 5 + partitions};
  command.add(keys.declarations, keys.versions(name), keys.members(name), keys.owners(name), keys.absent);
  for (std::size_t partition = 0; partition < partitions; ++partition) command.add(keys.log(partition));
  command.add(name, version_, token_, process_, steps.of(step), lease.count(), version_patience.count());

  const redis::Reply reply = session.redis.ask(command);
  if (reply[0].text() != "ok") return Attendance{.expelled = true};
  redis::confirm_writes(session.redis, session.durability);
  Attendance attendance{
      .share = reply[1].number(), .outranked = reply[3].number() == 1, .versions = version_names(reply[4])};
  for (std::size_t index = 0; index < reply[2].size(); ++index) {
    const std::size_t partition = reply[2][index][0].number();
    attendance.claims.push_back(
        {partition, EntryId::parse(reply[2][index][1].text()), waiting_positions(session, name, partition)});
  }
  if (step == Step::join) attendance.first_name = session.first_name();
  return attendance;
}

Transaction Membership::fenced(const Keys& keys) const {
  Transaction transaction{keys};
  transaction.expect("1", "HEXISTS", keys.members(declaration_->subscriber), token_);
  return transaction;
}

void Membership::verify(const Session& session) const {
  if (session.ask("HEXISTS", session.keys.members(declaration_->subscriber), token_).number() == 0) {
    throw redis::Failure{"it does not know this worker", true};
  }
}

}  // namespace skald::events
