#include "events/bus.hpp"

#include "common/stored_format.hpp"

namespace skald::events {

Keys::Keys(std::string_view name) : name_space{name}, prefix{fmt::format("skald:{{{}:events}}:", name)} {}

Time Session::now() const {
  const redis::Reply time = ask("TIME");
  return Time{Duration{time[0].number() * 1000 + time[1].number() / 1000}};
}

std::runtime_error unknown_format(std::string_view found) {
  return unreadable_format("the events are", found, fmt::format("format {}", known_format));
}

std::string Session::first_name() const {
  const redis::Reply name = ask("HGET", keys.meta, "first_name");
  return name.is_nil() ? keys.name_space : std::string{name.text()};
}

void Session::check_format() const {
  const redis::Reply format = ask("HGET", keys.meta, "format");
  if (format.is_nil() || format.text() == known_format) return;
  throw unknown_format(format.text());
}

Session Visitor::session(bool writing) {
  if (!redis_) Session{redis_.emplace(bus_.address, stop_, keys_.meta), keys_, bus_.durability}.check_format();
  if (writing && !durable_) redis::check_durability(*redis_, bus_.durability);
  durable_ = durable_ || writing;
  return {*redis_, keys_, bus_.durability};
}

Error Visitor::hang_up(const std::runtime_error& failure) {
  redis_.reset();
  durable_ = false;
  if (std::string_view{failure.what()}.starts_with("OOM")) {
    return {Code::overloaded, fmt::format("Redis at {} has reached its maxmemory", bus_.address.shown())};
  }
  return {Code::unavailable, fmt::format("cannot use Redis at {}: {}", bus_.address.shown(), failure.what())};
}

redis::Link link_to(const Bus& bus, const std::stop_token& stop, bool quiet) {
  return {{.address = bus.address,
           .shown_as = "Redis at " + bus.address.shown(),
           .durability = bus.durability,
           .key = Keys{bus.name_space}.meta,
           .quiet = quiet},
          stop};
}

}  // namespace skald::events
