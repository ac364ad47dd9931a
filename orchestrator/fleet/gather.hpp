// One reply, made of the replies of several partitions.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "orchestrator/fleet/relay.hpp"

namespace skald::fleet {

// Writes the fields after `ok` and `ref`.
using Merge = std::function<void(std::span<const Value> replies, MapWriter& fields)>;

// A caller for each part. `whole` is answered once they all have been, or with the first refusal.
std::vector<Caller> split(Caller&& whole, std::size_t parts, Merge merge);

// merge_views.cpp
void merge_pings(std::span<const Value> replies, MapWriter& fields);
void merge_stats(std::span<const Value> replies, MapWriter& fields);
void merge_troubles(std::span<const Value> replies, MapWriter& fields);

// merge_lists.cpp: answers a `list`. Its requests to the partitions go into `errands`.
void list_across(Partition count, Request&& request, std::deque<Request>& errands);
// The request to give a partition in place of one of those.
Request within_its_share(Request&& part);

}  // namespace skald::fleet
