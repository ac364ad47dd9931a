// What passes through the drill, between the scheduler and the user's workers.
#pragma once

#include <skald/summary.hpp>

#include "orchestrator/saga/terms.hpp"

namespace skald::cli::drill {

inline Value value_of(const Payload& payload) { return Value::trusted(payload.bytes()); }
inline Payload payload_of(Value value) { return Data{value.bytes()}; }

// The protocol's `command`.
class Order {
 public:
  explicit Order(Payload message) : message_{std::move(message)} {}

  [[nodiscard]] Value message() const { return value_of(message_); }
  [[nodiscard]] std::string token() const { return text("token"); }
  [[nodiscard]] std::string handler() const { return text("handler"); }
  [[nodiscard]] std::string step() const { return text("step"); }
  [[nodiscard]] std::string key() const { return text("key"); }
  [[nodiscard]] saga::Phase phase() const { return saga::phases.find(text("phase")).value(); }
  [[nodiscard]] std::uint64_t attempt() const { return message()["attempt"].natural().value(); }
  [[nodiscard]] std::optional<std::uint64_t> item() const { return message()["index"].natural(); }

 private:
  [[nodiscard]] std::string text(std::string_view name) const { return std::string{message()[name].text().value()}; }

  Payload message_;
};

// The protocol's `outcome`.
struct Answer {
  saga::Status status{};
  std::string message;
  Payload output;
  std::string token;  // The one that the worker was given, which is the drill's own.

  [[nodiscard]] std::string described() const {
    return fmt::format("{}{}{}", saga::statuses.of(status), message.empty() ? "" : ": ", message);
  }
};

}  // namespace skald::cli::drill
