#include "worker/plugins/http/signature.hpp"

#include <array>

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/utils.h>

namespace skald::http {
namespace {

constexpr int base64 = sodium_base64_VARIANT_ORIGINAL;

const unsigned char* octets(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

std::string hmac_in_base64(std::string_view key, std::initializer_list<std::string_view> parts) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, octets(key), key.size());
  for (const std::string_view part : parts) crypto_auth_hmacsha256_update(&state, octets(part), part.size());
  std::array<unsigned char, crypto_auth_hmacsha256_BYTES> hmac{};
  crypto_auth_hmacsha256_final(&state, hmac.data());
  std::array<char, sodium_base64_ENCODED_LEN(crypto_auth_hmacsha256_BYTES, base64)> text{};
  return sodium_bin2base64(text.data(), text.size(), hmac.data(), hmac.size(), base64);
}

}  // namespace

std::optional<std::string> signing_key(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  if (secret.starts_with(prefix)) secret.remove_prefix(prefix.size());
  std::vector<unsigned char> key(secret.size() + 1);
  std::size_t size = 0;
  const int problem =
      sodium_base642bin(key.data(), key.size(), secret.data(), secret.size(), nullptr, &size, nullptr, base64);
  if (problem != 0 || size < least_signing_key_bytes) return std::nullopt;
  return std::string{key.data(), key.data() + size};
}

std::string signatures(const std::vector<std::string>& keys, std::string_view id, std::string_view timestamp,
                       std::string_view body) {
  std::string header;
  for (const std::string& key : keys) {
    header += (header.empty() ? "v1," : " v1,") + hmac_in_base64(key, {id, ".", timestamp, ".", body});
  }
  return header;
}

}  // namespace skald::http
