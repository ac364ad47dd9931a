// A real service on loopback, and http.so loaded into this process.
#pragma once

#include <skald/plugin.hpp>

#include "common/value.hpp"
#include "tests/support/stack.hpp"
#include "worker/loader/handlers.hpp"

namespace skald::test {

// What service.py saw of one request.
struct Seen {
  std::string method;
  std::string target;
  std::string body;
  int peer = 0;                                // The client's port.
  std::map<std::string, std::string> headers;  // By name in lower case. Repeats are joined with " & ".
  SKALD_FIELDS(method, target, body, peer, headers)
};

class Service {
 public:
  // With `tls`, a certificate and perhaps the clients' authority, it speaks HTTPS.
  explicit Service(const Words& tls = {}, const Words& environment = {});

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::vector<Seen> requests() const;
  [[nodiscard]] Seen last() const;

 private:
  TemporaryFolder folder_;
  std::optional<Process> process_;
  std::string url_;
};

// A self-signed certificate and its key, in one file.
void make_certificate(const std::filesystem::path& file, const std::string& address);

// Sets a variable of this process while it lasts.
class Variable {
 public:
  Variable(std::string name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

// A command. Its values are JSON, or empty if absent.
struct Given {
  std::string input = "{}";
  std::string result;
  std::string cause;
  std::string meta;
  Phase phase = Phase::action;
  std::string id = "order-1";
  std::string key = "key-1";
  std::uint32_t attempt = 1;
  Duration timeout = patience;
  bool stopping = false;
};

struct Answer {
  std::string status;
  std::string output;  // As JSON, or empty.
  std::string message;
};

class Loaded : worker::Afterwards {
 public:
  // Throws the refusal, if there is one.
  explicit Loaded(std::string_view config);

  [[nodiscard]] Answer call(std::string_view handler, const Given& given = {}) const;

 private:
  void answer(std::string_view token, const skald_outcome& outcome) override;
  void extend(std::string_view token) override;

  TemporaryFolder folder_;
  worker::Handlers handlers_;
};

// A config file with one service, "shop". `more` holds its other keys, each followed by a comma.
std::string shop_at(std::string_view url, std::string_view handlers, std::string_view more = {});

}  // namespace skald::test
