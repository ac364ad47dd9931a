#include "worker/plugins/http/config.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "common/file.hpp"
#include "common/text.hpp"
#include "worker/plugins/http/options.hpp"
#include "worker/plugins/http/subscriptions.hpp"

namespace skald::http {
namespace {

using yaml::Fields;
using yaml::reject;
using yaml::Yaml;

constexpr yaml::Wording wording{"the config file", "'services'", "one map of services",
                                "the environment is read with ${env.NAME}"};
constexpr auto file_keys = std::to_array<std::string_view>({"services"});
constexpr auto service_keys =
    std::to_array<std::string_view>({"url", "handlers", "headers", "statuses", "signing_secret", "max_response_bytes",
                                     "ca_file", "client_certificate", "client_key", "proxy", "subscriptions", "watch"});
constexpr auto handler_keys = std::to_array<std::string_view>(
    {"path", "method", "body", "headers", "statuses", "signing_secret", "max_response_bytes"});
constexpr auto subscription_keys = std::to_array<std::string_view>(
    {"path", "method", "body", "headers", "statuses", "signing_secret", "max_response_bytes", "emits", "attempts",
     "timeout", "backoff", "max_backoff", "from_oldest"});
constexpr auto methods = std::to_array<std::string_view>({"POST", "PUT", "PATCH", "DELETE", "GET"});

void check_url_characters(std::string_view text, const Yaml& value, std::string_view key) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte > '~' || byte == '#'; })) {
    reject(value.at, "'{}' holds a space, a '#' or a character outside ASCII; percent-encode it", key);
  }
}

std::string method_in(const Yaml& value) {
  const std::string_view method = require_text(value, "method");
  if (!std::ranges::contains(methods, method)) {
    reject(value.at, "'method' is {}, which is none of {}{}", shown(value), fmt::join(methods, ", "),
           suggestion(method, methods));
  }
  return std::string{method};
}

class ConfigReader {
 public:
  explicit ConfigReader(const std::filesystem::path& file) : folder_{std::filesystem::absolute(file).parent_path()} {}

  Result<Config> read(std::string_view source, std::string_view file) && {
    faults_.check([&] {
      const Yaml::Pointer root = read_yaml(source, wording);
      const Fields fields{*root, wording.name, file_keys, faults_};
      fields.require("services");
      for_each_entry(fields, "services", [&](const Yaml& name, const Yaml& value) { read_service(name, value); });
      if (config_.routes.empty() && faults_.count() == 0) reject(root->at, "no service has a handler");
    });
    if (faults_.count() > 0) return std::unexpected{std::move(faults_).report(file)};
    return std::move(config_);
  }

 private:
  void read_service(const Yaml& name, const Yaml& value) {
    const Fields fields{value, "a service", service_keys, faults_};
    fields.require("url");
    if (!fields.has("subscriptions")) fields.require("handlers");
    const auto url = fields.read(fields.find("url"), [&](const Yaml& text) { return url_in(text); });
    const Route shared{.service = {outline(name), url.value_or(""), std::make_shared<Connections>(access_in(fields))},
                       .options = read_options(fields, {}, config_.secrets)};
    for_each_entry(fields, "handlers",
                   [&](const Yaml& handler, const Yaml& route) { read_handler(handler, route, shared); });
    for_each_entry(fields, "subscriptions", [&](const Yaml& type, const Yaml& details) {
      Route route = shared;
      route.subscription = {shared.service.name, std::string{require_text(type, "an event type")}};
      read_route(type, details, std::move(route));
    });
    for_each_entry(fields, "watch", [&](const Yaml& first, const Yaml& watch) {
      config_.watches.push_back(read_watch(shared.service.name, first, watch, faults_));
    });
  }

  std::string url_in(const Yaml& value) {
    std::string url = fixed_text(value, "url", config_.secrets);
    if (const auto checked = check_url(url); !checked) reject(value.at, "'url' {}", checked.error().message);
    check_url_characters(url, value, "url");
    return url;
  }

  Access access_in(const Fields& fields) {
    if (fields.has("client_key") && !fields.has("client_certificate")) {
      fields.fault("client_key", "'client_key' needs 'client_certificate'");
    }
    const auto proxy = fields.read(fields.find("proxy"),
                                   [&](const Yaml& value) { return fixed_text(value, "proxy", config_.secrets); });
    return {pem_file(fields, "ca_file"), pem_file(fields, "client_certificate"), pem_file(fields, "client_key"),
            proxy.value_or("")};
  }

  // libcurl opens it only when it connects, which is a late time to learn of a wrong name.
  std::string pem_file(const Fields& fields, std::string_view key) {
    const auto path = fields.read(fields.find(key), [&](const Yaml& value) {
      std::string file = folder_ / fixed_text(value, key, config_.secrets);
      const auto contents = read_file(file, limits::payload_bytes);
      if (!contents) reject(value.at, "'{}': {}", key, config_.secrets.masked(contents.error().message));
      if (!contents->contains("-----BEGIN ")) reject(value.at, "'{}' is not a PEM file", key);
      return file;
    });
    return path.value_or("");
  }

  void read_handler(const Yaml& name, const Yaml& value, Route route) {
    route.handler = require_text(name, "a handler's name");
    if (const auto [first, is_new] = lines_.emplace(route.handler, name.at.line); !is_new) {
      reject(name.at, "the handler {} is repeated; it is first on line {}", shown(name), first->second);
    }
    read_route(name, value, std::move(route));
  }

  void read_route(const Yaml& name, const Yaml& value, Route route) {
    if (value.omitted) reject(name.at, "{} has no value; give a path, or {{}} for the service's URL", shown(name));
    if (value.text()) {
      read_path(value, route);
    } else if (route.subscription) {
      const Fields fields{value, "a subscription", subscription_keys, faults_};
      read_details(fields, route);
      read_subscription(fields, *route.subscription);
    } else {
      read_details({value, "a handler", handler_keys, faults_}, route);
    }
    config_.routes.push_back(std::move(route));
  }

  void read_details(const Fields& fields, Route& route) {
    route.options = read_options(fields, std::move(route.options), config_.secrets);
    route.method = fields.read(fields.find("method"), method_in).value_or(route.method);
    if (const Yaml* path = fields.find("path")) faults_.check([&] { read_path(*path, route); });
    if (const Yaml* body = fields.find("body")) {
      route.body = value_pattern(*body, config_.secrets);
      route.varies = route.varies || holds_token(*body, config_.secrets);
    }
    if (route.body && route.method == "GET") fields.fault("body", "a GET has no 'body'; put the data in its 'path'");
  }

  // The first character, which is fixed, ends the host.
  void read_path(const Yaml& value, Route& route) {
    route.path = {value, "path", config_.secrets};
    route.varies = route.path.holds_token();
    if (value.text()->find_first_of("/?") != 0) {
      reject(value.at, "a path begins with '/' or '?', and follows the service's 'url'");
    }
    check_url_characters(route.path.fixed(), value, "path");
    std::string& url = route.service.url;
    if (url.contains('?')) reject(value.at, "no path can follow the query in the service's 'url'");
    if (url.ends_with('/') && value.text()->starts_with('/')) url.pop_back();
  }

  std::filesystem::path folder_;
  yaml::Faults faults_;
  Config config_;
  std::map<std::string, std::size_t> lines_;  // Of the handlers so far.
};

}  // namespace

Result<Config> read_config(const std::string& file) {
  return read_file(file, limits::definition_bytes).and_then([&](const std::string& source) {
    return ConfigReader{file}.read(source, file);
  });
}

}  // namespace skald::http
