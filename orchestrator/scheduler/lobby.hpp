// Requests about sagas that are not in memory wait here, in order, while the archive is asked for them.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "orchestrator/scheduler/requests.hpp"

namespace skald::scheduler {

class Lobby {
 public:
  struct Receipt {
    Caller caller;
    Result<> result;
  };
  struct Party {
    std::string id;
    std::vector<Request> requests;
    std::vector<Receipt> receipts;  // To be given once this party, and so all before it, has been served.
  };

  void add(std::string_view id, Request&& request) {
    bytes_ += weight_of(request);
    auto found = by_id_.find(id);
    if (found == by_id_.end()) {
      Party& party = parties_.emplace_back(Party{std::string{id}});
      found = by_id_.emplace(party.id, &party).first;
    }
    found->second->requests.push_back(std::move(request));
  }

  [[nodiscard]] bool empty() const { return parties_.empty(); }
  void add_behind_all(Receipt&& receipt) {
    bytes_ += sizeof receipt;
    parties_.back().receipts.push_back(std::move(receipt));
  }

  // As far as the last one that `needs_fetch`, and at least the first.
  [[nodiscard]] std::vector<std::string> ids_to_fetch(auto needs_fetch) const {
    constexpr std::size_t most = 1024;
    std::vector<std::string> ids;
    std::size_t count = std::min(parties_.size(), most);
    while (count > 1 && !needs_fetch(parties_[count - 1].id)) --count;
    ids.reserve(count);
    while (ids.size() < count) ids.push_back(parties_[ids.size()].id);
    return ids;
  }

  // The party that has waited longest.
  [[nodiscard]] std::string_view next_id() const { return parties_.front().id; }
  Party admit() {
    by_id_.erase(parties_.front().id);
    Party party = std::move(parties_.front());
    parties_.pop_front();
    for (const Request& request : party.requests) bytes_ -= weight_of(request);
    bytes_ -= party.receipts.size() * sizeof(Receipt);
    return party;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static std::size_t weight_of(const Request& request) { return request.message.bytes().size() + 2 * sizeof(Request); }

  std::deque<Party> parties_;
  std::unordered_map<std::string_view, Party*> by_id_;
  std::size_t bytes_ = 0;
};

}  // namespace skald::scheduler
