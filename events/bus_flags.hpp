// The flags that say where events are, for any program that links skald_flags.
#pragma once

#include "common/flags.hpp"
#include "events/bus.hpp"
#include "events/declaration.hpp"

namespace skald::events {

// Declares --redis, --namespace and --durability. Flags::given("--redis") then says whether there is a bus.
inline void declare_bus_flags(Flags& flags, Bus& bus) {
  const auto read_url = [&bus](const std::string& url) {
    return redis::Address::parse(url).transform([&](const redis::Address& address) { bus.address = address; });
  };
  const auto read_name = [&bus](const std::string& name) {
    return check_name(name, "the name").transform([&] { bus.name_space = name; });
  };
  flags.custom("--redis URL", read_url, "The Redis that holds the events");
  flags.custom("--namespace NAME", read_name, "Keeps these events apart from others in the same Redis", bus.name_space);
  flags.choice("--durability MODE", bus.durability, redis::durabilities, "When an event counts as stored");
}

}  // namespace skald::events
