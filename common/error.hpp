// Bad input is a returned Error. A broken invariant aborts instead: see invariant.hpp.
#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace skald {

// The `error.code` of the wire protocol.
enum class Code : std::uint8_t {
  bad_request,
  too_large,
  unknown_saga,
  not_found,
  conflict,
  invalid_definition,
  too_late,
  forbidden,
  overloaded,
  unavailable,
};

std::string_view name_of(Code code);
std::optional<Code> code_named(std::string_view name);

struct Error {
  Code code;
  std::string message;
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> refuse(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected{Error{code, fmt::format(format, std::forward<Args>(args)...)}};
}

// Hands a failed result's error on to the caller.
template <typename T>
std::unexpected<Error> pass_on(const Result<T>& failed) {
  return std::unexpected{failed.error()};
}

}  // namespace skald
