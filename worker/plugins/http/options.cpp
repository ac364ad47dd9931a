#include "worker/plugins/http/options.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "common/json.hpp"
#include "common/text.hpp"
#include "worker/plugin/status.hpp"
#include "worker/plugins/http/signature.hpp"

namespace skald::http {
namespace {

using yaml::reject;
using yaml::Yaml;

constexpr auto own_headers = std::to_array<std::string_view>(
    {"accept-encoding", "connection", "content-length", "expect", "idempotency-key", "traceparent", "tracestate",
     "transfer-encoding", "upgrade", "webhook-id", "webhook-signature", "webhook-timestamp"});

std::string lower_case(std::string text) {
  for (char& character : text) character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return text;
}

void read_header(const Yaml& key, const Yaml& value, std::map<std::string, Header>& headers, Secrets& secrets) {
  const std::string name{key.text().value_or("")};
  const std::string lower = lower_case(name);
  if (name.empty() || lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    reject(key.at, "{} is not a header's name", shown(key));
  }
  if (lower.starts_with("skald-") || std::ranges::contains(own_headers, lower)) {
    reject(key.at, "the plugin itself sets the header {}", shown(key));
  }
  TextPattern pattern{value, name, secrets};
  if (lower == "host") fixed_text(value, name, secrets);
  if (std::ranges::any_of(pattern.fixed(), [](unsigned char byte) { return byte < ' ' || byte > '~'; })) {
    reject(value.at, "the header {} holds a line break, or another character that is not printable ASCII", shown(key));
  }
  if (!headers.emplace(lower, Header{name, std::move(pattern)}).second)
    reject(key.at, "the header {} is repeated", shown(key));
}

bool names_statuses(std::string_view code) {
  if (code.size() != 3 || code.front() < '2' || code.front() > '5') return false;
  return code.ends_with("xx") || code.find_first_not_of("0123456789") == std::string_view::npos;
}

// A class overrides the codes that were inherited, but not those beside it.
void read_statuses(const yaml::Fields& fields, Options& options) {
  std::map<std::string, Status> own;
  for_each_entry(fields, "statuses", [&](const Yaml& key, const Yaml& value) {
    const std::string code = lower_case(outline(key));
    if (!names_statuses(code)) {
      reject(key.at, "{} is neither a status from 200 to 599 nor a class such as 4xx", shown(key));
    }
    const auto status = worker::statuses.find(outline(value));
    if (!status) {
      reject(value.at, "{} is not ok, failed, error or pending{}", shown(value),
             suggestion(outline(value), worker::statuses.words));
    }
    if (!own.emplace(code, *status).second) reject(key.at, "the status {} is repeated", shown(key));
  });
  for (const auto& [code, status] : options.statuses) {
    if (!own.contains(code.substr(0, 1) + "xx")) own.emplace(code, status);
  }
  options.statuses = std::move(own);
}

std::vector<std::string> signing_keys(const Yaml& value, Secrets& secrets) {
  std::vector<std::string> keys;
  std::istringstream words{fixed_text(value, "signing_secret", secrets)};
  for (std::string word; words >> word;) keys.push_back(signing_key(word).value_or(""));
  if (keys.empty() || std::ranges::any_of(keys, &std::string::empty)) {
    reject(value.at, "'signing_secret' must be whsec_ and then at least {} bytes in base64", least_signing_key_bytes);
  }
  return keys;
}

}  // namespace

std::string fixed_text(const Yaml& value, std::string_view key, Secrets& secrets) {
  const TextPattern pattern{value, key, secrets};
  if (const Reference* reference = pattern.first_reference()) {
    reject(value.at, "'{}' cannot depend on a saga, so {} cannot stand in it; ${{env.NAME}} can", key,
           reference->shown());
  }
  return pattern.fixed();
}

Options read_options(const yaml::Fields& fields, Options options, Secrets& secrets) {
  auto inherited = std::exchange(options.headers, {});
  for_each_entry(fields, "headers",
                 [&](const Yaml& key, const Yaml& value) { read_header(key, value, options.headers, secrets); });
  options.headers.merge(inherited);
  read_statuses(fields, options);
  if (const Yaml* secret = fields.find("signing_secret")) {
    fields.faults().check([&] { options.signing_keys = signing_keys(*secret, secrets); });
  }
  const auto most_bytes = fields.count("max_response_bytes");
  if (most_bytes > json_bytes) fields.fault("max_response_bytes", "'max_response_bytes' is at most {}", json_bytes);
  if (most_bytes) options.most_response_bytes = *most_bytes;
  return options;
}

}  // namespace skald::http
