// Those who define and start sagas, watch them, and step in.
#pragma once

#include <deque>

#include "tests/sim/network.hpp"

namespace skald::sim {

class Clients {
 public:
  Clients(World& world, Network& network);

  // Does what an operator must for every saga to settle: sends the signals, and retries or resolves what is stuck.
  void attend_to_the_unfinished();
  // Asks for the status of every saga, and lists them all.
  void survey();
  void dismiss() { party_.gone = true; }

 private:
  struct Listing {
    std::string query;
    Time began;
    std::vector<std::string> rows;
  };

  void define(std::string_view name);
  void start();
  void send_start(std::string_view saga, const std::string& id, std::uint64_t order, bool reworded);
  void accompany(const std::string& id);
  void meddle(const std::string& id);
  void attend_if_stuck(const Account& account, bool for_good);

  void ask(std::string_view op, const std::string& id, const std::function<void(MapWriter&)>& write = {});
  void signal(const std::string& id, std::string_view name);
  void resolve(const std::string& id, std::size_t step, bool ok);
  void list(bool filtered);
  void ask_for_page(Listing& listing, std::string_view cursor);

  World& world_;
  Network& network_;
  Party party_;
  std::deque<Plan> plans_;
  std::deque<std::string> ids_;
  std::deque<Listing> listings_;
};

}  // namespace skald::sim
