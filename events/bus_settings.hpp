#pragma once

#include "common/text.hpp"
#include "events/bus.hpp"
#include "events/declaration.hpp"

namespace skald::events {

// From settings that are still text. An error begins with the name of the one at fault, after `prefix`.
inline Result<Bus> bus_from(const std::string& url, const std::string& name_space, std::string_view durability,
                            std::string_view prefix) {
  const auto address = redis::Address::parse(url);
  if (!address) return refuse(Code::bad_request, "{}redis: {}", prefix, address.error().message);
  const auto mode = redis::durabilities.find(durability);
  if (!mode) {
    return refuse(Code::bad_request, "{}durability: {} is not fsync, replicated or relaxed", prefix, quote(durability));
  }
  return check_name(name_space, fmt::format("{}namespace:", prefix)).transform([&] {
    return Bus{*address, *mode, name_space};
  });
}

}  // namespace skald::events
