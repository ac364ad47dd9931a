// Carries an outbox's rows to an orchestrator. Any number of relays may serve one outbox.
#pragma once

#include "client/exchange.hpp"
#include "worker/outbox/table.hpp"

namespace skald::outbox {

struct RelayOptions {
  // How long a batch is kept from other relays. Too short a lease costs repeats, which are harmless.
  Duration lease = std::chrono::seconds{5};
  // The orchestrator's. Only for so long does it know a repeat for what it is.
  Duration retention = std::chrono::hours{24};
};

struct Tally {
  std::size_t delivered = 0;
  std::size_t deferred = 0;
  std::size_t parked = 0;
  SKALD_FIELDS(delivered, deferred, parked)
};

class Relay {
 public:
  Relay(std::shared_ptr<Database> database, client::Exchange exchange, const RelayOptions& options)
      : table_{std::move(database)}, exchange_{std::move(exchange)}, options_{options} {}

  // Sends one batch, and says whether there was one. An error is the orchestrator's, and calls for a pause; a fault
  // of the database is thrown. Neither loses a row.
  Result<bool> turn();
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  // A request that is on its way, or nothing if the row has had its effect already.
  using Sending = Result<std::optional<client::Ref>>;

  std::vector<Result<>> deliver(const std::vector<Row>& rows, Stamp now);
  Sending send(const Row& row, Stamp now);
  Result<std::string> saga_first_sent_to(const Row& row);
  Setback set_back(const Row& row, const Error& error, Stamp now);
  [[nodiscard]] bool may_yet_succeed(const Row& row, Code code, Stamp now) const;

  Table table_;
  client::Exchange exchange_;
  RelayOptions options_;
  Tally tally_;
};

}  // namespace skald::outbox
