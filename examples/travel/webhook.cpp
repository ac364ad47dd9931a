// What the agency's web server does when the airline calls back. It is safe to repeat, as webhooks are.
#include <cstdlib>
#include <iostream>

#include <skald/client.hpp>
#include <skald/sqlite.hpp>

namespace {

struct Flight {
  std::int64_t id = 0;
  std::string key;
  std::string token;
  SKALD_FIELDS(id, key, token)
};

skald::Result<> answer(const skald::Barrier& agency, std::string_view trip, bool confirmed) {
  std::optional<Flight> flight;
  agency.transact([&](skald::Transaction& sql) {
    flight = sql.first<Flight>("SELECT * FROM bookings WHERE trip = $1 AND kind = 'flight' ORDER BY id DESC", trip);
  });
  if (!flight) return skald::refuse(skald::Code::not_found, "no flight has been requested for this trip");

  // The database first, then the saga: if we die in between, the airline's next call finds the same outcome.
  const skald::Outcome outcome = agency.settle(flight->key, [&](skald::Transaction& sql) {
    const auto waiting = sql.execute("UPDATE bookings SET state = $1 WHERE id = $2 AND state = 'requested'",
                                     confirmed ? "booked" : "refused", flight->id);
    if (waiting == 0) return skald::failed("the booking was cancelled");
    return confirmed ? skald::ok(skald::fields("booking", flight->id)) : skald::failed("the airline has no seat");
  });

  skald::ClientOptions options;
  if (const char* endpoint = std::getenv("SKALD_CONNECT")) options.endpoint = endpoint;
  return skald::Client::connect(options).and_then(
      [&](skald::Client client) { return client.outcome(flight->token, outcome); });
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view verdict = count == 4 ? arguments[3] : "";
  if (verdict != "confirmed" && verdict != "refused") {
    std::cerr << "usage: travel-webhook DATABASE TRIP confirmed|refused\n";
    return 2;
  }
  const auto answered = answer(skald::Barrier{skald::sqlite(arguments[1])}, arguments[2], verdict == "confirmed");
  if (!answered) std::cerr << answered.error().message << '\n';
  return answered ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
