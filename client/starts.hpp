// Starts that have been sent, each followed until its wait is over.
#pragma once

#include <unordered_map>

#include "client/exchange.hpp"

namespace skald::client {

class Starts {
 public:
  explicit Starts(Exchange& exchange) : exchange_{exchange} {}

  // Returns its id.
  std::string send(const StartRequest& request, std::optional<std::size_t> place);
  // Handles one answer. False if none came in time, or none is due.
  bool advance(Duration patience);

  std::deque<Started> submitted;
  std::vector<std::pair<std::size_t, Started>> placed;

 private:
  struct Open {
    std::optional<std::size_t> place;  // Among the requests of a start_all(); nothing for a submit().
    std::string id;
    bool made_id;
    Countdown wait;
    bool existing = false;
  };

  void finish(Open start, Result<Summary> summary);

  Exchange& exchange_;
  std::unordered_map<Ref, Open> open_;
};

}  // namespace skald::client
