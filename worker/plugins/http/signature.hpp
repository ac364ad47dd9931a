// The symmetric signatures of Standard Webhooks 1.0.0.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skald::http {

inline constexpr std::size_t least_signing_key_bytes = 24;

// The key in "whsec_BASE64". Nothing if that is malformed or too short.
std::optional<std::string> signing_key(std::string_view secret);

// For the header webhook-signature: one signature for each key.
std::string signatures(const std::vector<std::string>& keys, std::string_view id, std::string_view timestamp,
                       std::string_view body);

}  // namespace skald::http
