#include "tests/http_plugin/rig.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "common/json.hpp"
#include "worker/plugin/bytes.hpp"
#include "worker/plugin/status.hpp"

namespace skald::test {
namespace {

using worker::bytes_of;
using worker::view_of;

std::string msgpack_of(const std::string& json) { return json.empty() ? "" : from_json(json, "a value").value(); }

struct Listener final : worker::Call {
  Answer heard;
  bool stopping = false;

  void answer(const skald_outcome& outcome) override {
    heard.status = worker::statuses.of(static_cast<Status>(outcome.status));
    if (outcome.output.size > 0) heard.output = to_json(Value::parse(view_of(outcome.output)).value()).value();
    heard.message = view_of(outcome.message);
  }
  void extend() override { throw std::logic_error{"a call must keep to its timeout"}; }
  [[nodiscard]] bool should_stop() const override { return stopping; }
};

}  // namespace

Service::Service(const Words& tls, const Words& environment) {
  Words command{"/usr/bin/python3", source_folder() / "tests/http_plugin/service.py", folder_.path()};
  command.append_range(tls);
  process_.emplace(command, Process::Options{folder_ / "output", environment});
  std::string output;
  if (!eventually([&] { return (output = contents_of(folder_ / "output")).ends_with('\n'); })) {
    throw std::runtime_error{"the service did not start"};
  }
  url_ = fmt::format("{}://127.0.0.1:{}", tls.empty() ? "http" : "https", std::stoi(output));
}

std::vector<Seen> Service::requests() const {
  std::vector<Seen> seen;
  std::istringstream lines{contents_of(folder_ / "requests")};
  for (std::string line; std::getline(lines, line) && !lines.eof();) seen.push_back(Data{msgpack_of(line)}.as<Seen>());
  return seen;
}

Seen Service::last() const {
  const std::vector<Seen> seen = requests();
  return seen.at(seen.size() - 1);
}

void make_certificate(const std::filesystem::path& file, const std::string& address) {
  const std::string key = file.string() + ".key";
  const Finished made =
      run({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=" + file.stem().string(), "-addext",
           "subjectAltName=IP:" + address, "-keyout", key, "-out", file});
  if (made.status != 0) throw std::runtime_error{made.output};
  write_file(file, contents_of(file) + contents_of(key));
}

Variable::Variable(std::string name, const std::string& value) : name_{std::move(name)} {
  if (const char* before = std::getenv(name_.c_str())) before_ = before;
  ::setenv(name_.c_str(), value.c_str(), 1);
}

Variable::~Variable() { before_ ? ::setenv(name_.c_str(), before_->c_str(), 1) : ::unsetenv(name_.c_str()); }

Loaded::Loaded(std::string_view config) : handlers_{{{"http.config", folder_ / "http.yaml"}}, *this} {
  write_file(folder_ / "http.yaml", config);
  if (const auto loaded = handlers_.load(plugin("http")); !loaded) throw std::runtime_error{loaded.error().message};
}

Answer Loaded::call(std::string_view handler, const Given& given) const {
  const Words names = handlers_.names();
  const std::string token = "token." + given.id;
  const std::string input = msgpack_of(given.input), result = msgpack_of(given.result);
  const std::string meta = msgpack_of(given.meta), cause = msgpack_of(given.cause);
  const skald_command command{.phase = static_cast<std::uint32_t>(given.phase),
                              .attempt = given.attempt,
                              .timeout_ms = static_cast<std::uint64_t>(given.timeout.count()),
                              .token = bytes_of(token),
                              .handler = bytes_of(handler),
                              .saga = bytes_of("order"),
                              .id = bytes_of(given.id),
                              .step = bytes_of("pay"),
                              .key = bytes_of(given.key),
                              .action_key = bytes_of(given.phase == Phase::compensation ? "key-0" : ""),
                              .input = bytes_of(input),
                              .result = bytes_of(result),
                              .meta = bytes_of(meta),
                              .cause = bytes_of(cause)};
  const auto found = std::ranges::find(names, handler);
  if (found == names.end()) throw std::logic_error{"no such handler"};
  Listener listener;
  listener.stopping = given.stopping;
  handlers_.run(found - names.begin(), command, listener);
  return listener.heard;
}

void Loaded::answer(std::string_view /*token*/, const skald_outcome& /*outcome*/) {
  throw std::logic_error{"only a service answers later"};
}

void Loaded::extend(std::string_view /*token*/) { throw std::logic_error{"only a service extends"}; }

std::string shop_at(std::string_view url, std::string_view handlers, std::string_view more) {
  return fmt::format("services:\n  shop: {{url: '{}', {}\n    handlers: {{{}}}}}\n", url, more, handlers);
}

}  // namespace skald::test
