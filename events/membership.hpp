// How a subscriber's workers share the partitions. A member keeps its own until it lets go, or its lease runs out.
#pragma once

#include <deque>

#include "events/declaration.hpp"
#include "events/transaction.hpp"

namespace skald::events {

inline constexpr Duration lease = std::chrono::seconds{4};

// The names of a subscriber's versions, from a list of them.
using VersionNames = std::set<std::string>;
VersionNames version_names(redis::Element list);

struct Claim {
  std::size_t partition;
  EntryId cursor;
  std::deque<std::string> waiting;  // Positions, in order.
};

struct Attendance {
  bool expelled = false;
  std::size_t share = 0;   // How many partitions it should have.
  bool outranked = false;  // Another version handles types that this one does not.
  VersionNames versions;   // Those by which that was judged.
  std::vector<Claim> claims;
  // The namespace's, on joining. Only a restore changes it, and no membership outlives one.
  std::optional<std::string> first_name;
};

// One spell of membership. Whatever is in doubt ends it, and the next begins from what Redis holds.
class Membership {
 public:
  enum class Step : std::uint8_t { join, stay, leave };

  explicit Membership(const Declaration& declaration);

  [[nodiscard]] Membership next() const;
  [[nodiscard]] const std::string& token() const { return token_; }

  // To join registers the declaration, which may be refused.
  [[nodiscard]] Result<Attendance> attend(const Session& session, Step step) const;
  // Commits only while this membership lasts.
  [[nodiscard]] Transaction fenced(const Keys& keys) const;
  // Throws redis::Failure unless this is the Redis that was joined: after a failover, a connection may be left on
  // the old primary, whose log the new one does not share.
  void verify(const Session& session) const;

 private:
  const Declaration* declaration_;
  std::string version_;
  std::string process_;  // With which the tokens of all its spells begin, so that each ends those before it.
  std::string token_;
};

}  // namespace skald::events
