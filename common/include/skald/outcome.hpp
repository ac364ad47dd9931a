// What handlers answer, and what operators answer in their place.
#pragma once

#include <skald/data.hpp>

namespace skald {
inline namespace v1 {

enum class Phase : std::uint8_t { action, compensation, notify };
enum class Status : std::uint8_t { ok, failed, error, pending };

struct [[nodiscard]] Outcome {
  Status status = Status::ok;
  std::string output;  // msgpack, or empty.
  std::string message;
};

inline Outcome ok() { return {}; }
template <typename T>
Outcome ok(const T& output) {
  return {Status::ok, encode(output), {}};
}
// A refusal: nothing under this key has taken effect, or will. It is not retried.
inline Outcome failed(std::string message) { return {Status::failed, {}, std::move(message)}; }
// A passing fault, or an unknown effect. It is retried. To throw means the same.
inline Outcome error(std::string message) { return {Status::error, {}, std::move(message)}; }
// Accepted: the real answer comes through Command::later().
inline Outcome pending() { return {Status::pending, {}, {}}; }

// What began a rollback.
struct Cause {
  std::string code;
  std::string message;
  std::optional<std::string> step;
  SKALD_FIELDS(code, message, step)
};

}  // namespace v1
}  // namespace skald
