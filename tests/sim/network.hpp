// Carries messages between the host and the programs that talk to it. It drops, repeats, delays and reorders them.
#pragma once

#include <span>

#include "tests/sim/host.hpp"

namespace skald::sim {

// A client or a worker. It connects when it first needs to, and again after its connection has closed.
struct Party {
  std::function<void(Value command)> on_command;
  std::shared_ptr<Connection> connection;
  Time away_until;  // What it sends meanwhile is queued.
  bool gone = false;
};

class Network {
 public:
  Network(World& world, Host& host) : world_{world}, host_{host} {}

  // If there is a `second` request, the two travel in one batch.
  void send(Party& from, Request& request, Request* second = nullptr) {
    carry([this, &from, &request, second] { arrive(from, request, second); });
  }

  // Sends it again and again, until it gets a reply that settles it.
  void insist(Party& from, Request& request, std::function<void(Value reply)> on_reply = {}) {
    request.on_reply = [&request, on_reply = std::move(on_reply)](Value reply) {
      const std::string_view refusal = text_of(reply["error"]["code"]);
      if (refusal == "unavailable" || refusal == "overloaded") return;
      if (!std::exchange(request.settled, true) && on_reply) on_reply(reply);
    };
    repeat(from, request);
  }

 private:
  void repeat(Party& from, Request& request) {
    if (request.settled || from.gone) return;
    send(from, request);
    world_.timeline.after(700ms, [this, &from, &request] { repeat(from, request); });
  }

  void carry(std::function<void()> arrival) {
    const Climate::Faults& faults = world_.climate.faults;
    Dice& dice = world_.dice;
    const auto delay = [&] {
      return dice.percent(faults.straggle) ? dice.soon(8s) : dice.up_to(world_.climate.latency);
    };
    if (dice.percent(faults.drop)) return;
    if (dice.percent(faults.repeat)) world_.timeline.after(dice.soon(4s), arrival);
    world_.timeline.after(delay(), std::move(arrival));
  }

  // What was on its way to a closed connection may still come through the next, as from a DEALER's queue.
  void arrive(Party& from, Request& request, Request* second) {
    if (from.connection && from.connection->severed()) {
      from.connection.reset();
      if (world_.dice.percent(world_.climate.faults.absence)) from.away_until = world_.now() + world_.dice.up_to(4s);
    }
    if (const Duration wait = from.away_until - world_.now(); wait > 0ms) {
      return world_.timeline.after(wait, [this, &from, &request, second] { arrive(from, request, second); });
    }
    if (!host_.up() || (!from.connection && from.gone)) return;
    if (!from.connection) {
      from.connection = host_.connect([this, &from](Value message) { answer(from, message); });
    }
    host_.receive(from.connection, request);
    if (second != nullptr) host_.receive(from.connection, *second);
  }

  void answer(Party& to, Value message) {
    const std::optional<std::uint64_t> ref = message["ref"].natural();
    if (message["error"]["code"].text() == "overloaded") world_.sights.add(Sight::store_full);
    const auto& receiver = ref ? world_.requests.at(*ref).on_reply : to.on_command;
    if (!receiver) return;
    carry([&to, &receiver, bytes = std::string{message.bytes()}] {
      if (!to.gone) receiver(Value::trusted(bytes));
    });
  }

  World& world_;
  Host& host_;
};

}  // namespace skald::sim
