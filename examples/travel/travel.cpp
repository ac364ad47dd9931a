// A travel agency's bookings. Atlantis has no hotels, Venice has no cars, and the card "declined" is refused.
#include <skald/sqlite.hpp>

namespace {

constexpr std::string_view schema = R"(
  CREATE TABLE IF NOT EXISTS bookings (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, trip TEXT NOT NULL, kind TEXT NOT NULL, token TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('requested', 'booked', 'refused', 'cancelled')));
  CREATE INDEX IF NOT EXISTS bookings_by_trip ON bookings (trip);
  CREATE TABLE IF NOT EXISTS payments (trip TEXT NOT NULL);
)";

std::int64_t add_booking(const skald::Command& command, skald::Transaction& sql, std::string_view state) {
  return *sql.first<std::int64_t>("INSERT INTO bookings VALUES (NULL, $1, $2, $3, $4, $5) RETURNING id", command.key(),
                                  command.id(), command.step(), command.token(), state);
}

// The stored token lets webhook.cpp answer, hours later and from another process. No worker is held meanwhile.
skald::Outcome request_flight(const skald::Command& command, skald::Transaction& sql) {
  add_booking(command, sql, "requested");
  return skald::pending();
}

skald::Barrier::Guarded book_anywhere_but(const std::string& city) {
  return [city](const skald::Command& command, skald::Transaction& sql) {
    if (command.input()["city"].as<std::string>() == city) return skald::failed("nothing is free in " + city);
    return skald::ok(skald::fields("booking", add_booking(command, sql, "booked")));
  };
}

skald::Outcome cancel(const skald::Command& command, skald::Transaction& sql) {
  sql.execute("UPDATE bookings SET state = 'cancelled' WHERE key = $1", command.action_key());
  return skald::ok();
}

skald::Outcome charge(const skald::Command& command, skald::Transaction& sql) {
  if (command.input()["card"].as<std::string>() == "declined") return skald::failed("the card was declined");
  sql.execute("INSERT INTO payments VALUES ($1)", command.id());
  return skald::ok();
}

}  // namespace

SKALD_PLUGIN(registry) {
  const skald::Barrier agency{skald::sqlite(registry.setting("database"))};
  agency.transact([](skald::Transaction& sql) { sql.execute(schema); });
  registry.handle("flights.request", agency.guard(request_flight));
  registry.handle("hotels.book", agency.guard(book_anywhere_but("Atlantis")));
  registry.handle("cars.book", agency.guard(book_anywhere_but("Venice")));
  registry.handle("bookings.cancel", agency.guard(cancel));
  registry.handle("trips.charge", agency.guard(charge));
}
