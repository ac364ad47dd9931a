#include "tests/sim/clients.hpp"

namespace skald::sim {
namespace {

constexpr std::array<std::string_view, 3> saga_names{"amber", "birch", "cedar"};

}  // namespace

Clients::Clients(World& world, Network& network) : world_{world}, network_{network} {
  for (const std::string_view name : saga_names) define(name);
  world.scatter(world.dice.below(3), [this] { define(world_.dice.among(saga_names)); });
  world.scatter(sagas_per_seed, [this] { start(); });
  world.scatter(world.dice.below(4), [this] { list(world_.dice.percent(60)); });
  world.scatter(sagas_per_seed, [this] {
    if (!world_.ledger.accounts().empty()) attend_if_stuck(world_.dice.among(world_.ledger.accounts()), false);
  });
}

void Clients::define(std::string_view name) {
  const Plan& plan = plans_.emplace_back(std::string{name}, world_.dice);
  world_.ledger.know(plan);
  const auto definition = [&](std::string_view comment) -> Request& {
    return world_.request("define", [&](MapWriter& fields) { fields.field("source", plan.source + comment.data()); });
  };
  network_.insist(party_, definition(""));
  if (world_.dice.percent(15)) network_.send(party_, definition("# The same again.\n"));
}

// Under a new id, an old one, or none; and perhaps again later, in other words.
void Clients::start() {
  Dice& dice = world_.dice;
  const std::string_view saga = dice.among(saga_names);
  const std::uint64_t order = dice.below(1U << 30);
  if (!ids_.empty() && dice.percent(15)) send_start(saga, dice.among(ids_), order + 1, false);
  if (dice.percent(3)) send_start(saga, "", order, false);

  const std::string& id = ids_.emplace_back(fmt::format("x{:03}", ids_.size()));
  send_start(saga, id, order, false);
  if (dice.percent(12))
    world_.timeline.after(dice.soon(9s), [this, saga, &id, order] { send_start(saga, id, order, true); });
  accompany(id);
}

void Clients::send_start(std::string_view saga, const std::string& id, std::uint64_t order, bool reworded) {
  constexpr std::size_t bulk = 40'000;
  Request& request = world_.request("start", [&](MapWriter& fields) {
    if (!id.empty()) fields.field("id", id);
    fields.field("saga", saga);
    if (order % 4 == 0) MapWriter{fields.key("meta")}.field("trace", std::to_string(order));
    fields.field("input", Value::trusted(random_input(order, world_.climate.bulky ? bulk : 0, reworded)));
  });
  if (id.empty()) return network_.send(party_, request);
  network_.insist(party_, request, [this, saga, &id, order, reworded](Value reply) {
    if (reply["error"]["code"].text() == "unknown_saga") send_start(saga, id, order, reworded);
  });
}

void Clients::accompany(const std::string& id) {
  Dice& dice = world_.dice;
  const auto perhaps = [&](double odds, std::function<void()> deed) {
    if (dice.percent(odds)) world_.timeline.after(dice.soon(8s), std::move(deed));
  };
  for (const std::string_view name : {"red", "blue", "red"}) perhaps(30, [this, &id, name] { signal(id, name); });
  perhaps(50, [this, &id] { ask("status", id); });
  perhaps(10, [this, &id] { ask("subscribe", id); });
  perhaps(15, [this, &id] {
    ask("status", id, [&](MapWriter& fields) { fields.field("wait", 1 + world_.dice.soon(4s).count()); });
  });
  for (int times = 0; times < 3; ++times) perhaps(world_.climate.faults.meddle, [this, &id] { meddle(id); });
}

void Clients::meddle(const std::string& id) {
  Dice& dice = world_.dice;
  const Account* account = world_.ledger.find(id);
  if (dice.percent(35)) return ask("cancel", id);
  if (dice.percent(25) || account == nullptr) return ask("retry", id);
  const std::size_t step = dice.percent(60) ? account->latest_step() : dice.below(account->plan().steps.size());
  resolve(id, step, dice.percent(50));
}

void Clients::attend_if_stuck(const Account& account, bool for_good) {
  if (!account.stuck_at()) return;
  Dice& dice = world_.dice;
  if (!for_good && dice.percent(15)) return ask("cancel", account.id());
  dice.percent(50) ? ask("retry", account.id())
                   : resolve(account.id(), *account.stuck_at(), for_good || dice.percent(60));
}

void Clients::attend_to_the_unfinished() {
  for (const Account& account : world_.ledger.accounts()) {
    attend_if_stuck(account, true);
    if (is_final(account.state())) continue;
    for (const Step& step : account.plan().steps) {
      const bool for_ever = step.kind == Step::Kind::signal && !step.timeout;
      if (for_ever && !account.has_signal(step.handler)) signal(account.id(), signal_names.of(step.handler));
    }
  }
}

void Clients::survey() {
  for (const std::string& id : ids_) ask("status", id);
  list(false);
}

void Clients::ask(std::string_view op, const std::string& id, const std::function<void(MapWriter&)>& write) {
  network_.send(party_, world_.request(op, [&](MapWriter& fields) {
    fields.field("id", id);
    if (write) write(fields);
  }));
}

void Clients::signal(const std::string& id, std::string_view name) {
  const std::string data = random_value(world_.dice.below(1'000'000));
  ask("signal", id, [&](MapWriter& fields) { fields.field("name", name).field("data", Value::trusted(data)); });
}

void Clients::resolve(const std::string& id, std::size_t step, bool ok) {
  Dice& dice = world_.dice;
  Request& resolution = world_.request("resolve", [&](MapWriter& fields) {
    fields.field("id", id).field("step", step_names.of(step)).field("status", ok ? "ok" : "failed");
    fields.field("reason", fmt::format("ticket {}", dice.below(1'000)));
    if (ok) fields.field("output", Value::trusted(random_value(dice.below(1'000'000))));
    if (dice.percent(40)) fields.field("index", dice.below(most_items));
  });
  Request& history =
      world_.request("status", [&](MapWriter& fields) { fields.field("id", id).field("history", true); });
  network_.send(party_, resolution, &history);
}

void Clients::list(bool filtered) {
  Dice& dice = world_.dice;
  Listing& listing = listings_.emplace_back(Listing{{}, world_.now()});
  MapWriter query{listing.query};
  query.field("limit", dice.one_of({1, 3, 10, 40}));
  if (filtered && dice.percent(40)) query.field("saga", dice.among(saga_names));
  if (filtered && dice.percent(50)) query.field("state", dice.among(saga::states.words));
  if (filtered && dice.percent(20)) query.field("troubled", dice.percent(50));
  ask_for_page(listing, {});
}

void Clients::ask_for_page(Listing& listing, std::string_view cursor) {
  const Value query = Value::trusted(listing.query);
  Request& request = world_.request("list", [&](MapWriter& fields) {
    for (const auto& [key, value] : query.entries()) fields.field(text_of(key), value);
    if (!cursor.empty()) fields.field("cursor", cursor);
  });
  network_.insist(party_, request, [this, &listing, query](Value page) {
    if (page["error"]["code"].text() == "unknown_saga") return;
    const Children<Value> rows = page["sagas"].elements();
    check(page["ok"].boolean() == true && rows.size() <= query["limit"].natural(), "a page keeps to its limit");
    for (const Value row : rows) listing.rows.emplace_back(row.bytes());
    if (const auto next = page["cursor"].text()) return ask_for_page(listing, *next);
    world_.tap.note("a listing ends",
                    [&listing, query](Ledger& ledger) { ledger.listed(query, listing.began, listing.rows); });
    if (listing.rows.size() > rows.size()) world_.sights.add(Sight::paged);
  });
}

}  // namespace skald::sim
