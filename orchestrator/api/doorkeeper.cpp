#include "orchestrator/api/doorkeeper.hpp"

#include <array>

#include <zmq_addon.hpp>

#include "common/log.hpp"
#include "common/text.hpp"

namespace skald::api {
namespace {

using std::chrono::steady_clock;

constexpr Duration reload_period{500};
// Between log lines about strangers, who could otherwise fill the disk.
constexpr Duration quiet_period{5000};

// The frames of a request in ZAP, https://rfc.zeromq.org/spec/27/.
enum ZapFrame : std::uint8_t { zap_version, zap_id, zap_domain, zap_address, zap_routing_id, zap_mechanism, zap_key };

std::string key_in(const zmq::multipart_t& request) {
  constexpr std::size_t key_bytes = 32;
  std::array<char, 41> text{};
  if (request.size() > zap_key && request[zap_key].size() == key_bytes) {
    zmq_z85_encode(text.data(), request[zap_key].data<std::uint8_t>(), key_bytes);
  }
  return text.data();
}

}  // namespace

Doorkeeper::Doorkeeper(zmq::context_t& context, std::string own_key, std::string allow_list_file)
    : own_key_{std::move(own_key)},
      file_{std::move(allow_list_file)},
      requests_{std::make_unique<zmq::socket_t>(context, zmq::socket_type::rep)} {
  if (const Result<bool> loaded = load(); !loaded) throw std::runtime_error{loaded.error().message};
  requests_->set(zmq::sockopt::linger, 0);
  requests_->bind("inproc://zeromq.zap.01");
  thread_ = std::jthread{[this](const std::stop_token& stop) { serve(stop); }};
}

Doorkeeper::~Doorkeeper() = default;

Roles Doorkeeper::roles_of(std::string_view key) const {
  if (key == own_key_) return {Role::orchestrator};
  const std::lock_guard lock{mutex_};
  return list_.roles_of(key);
}

void Doorkeeper::serve(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [this] { stopping_.ring(); }};
  for (auto reload_at = steady_clock::now() + reload_period; !stop.stop_requested();) {
    std::array<zmq_pollitem_t, 2> items{
        {{requests_->handle(), 0, ZMQ_POLLIN, 0}, {nullptr, stopping_.descriptor(), ZMQ_POLLIN, 0}}};
    const Duration left = std::chrono::ceil<Duration>(reload_at - steady_clock::now());
    zmq_poll(items.data(), items.size(), std::max(left, Duration{}).count());
    if (items.front().revents != 0) answer();
    if (steady_clock::now() < reload_at) continue;
    reload();
    reload_at = steady_clock::now() + reload_period;
  }
}

// The key becomes the connection's "User-Id", which every message of it then carries.
void Doorkeeper::answer() {
  zmq::multipart_t request;
  if (!request.recv(*requests_, ZMQ_DONTWAIT)) return;
  const std::string key = key_in(request);
  const bool known = !roles_of(key).empty();
  zmq::multipart_t reply;
  for (const std::string& frame :
       std::array<std::string, 6>{"1.0", request.peekstr(zap_id), known ? "200" : "400", "", known ? key : "", ""}) {
    reply.addstr(frame);
  }
  reply.send(*requests_);
  if (known || steady_clock::now() < quiet_until_) return;
  quiet_until_ = steady_clock::now() + quiet_period;
  log::warning("turned away {}, whose public key {} is not in {}", quote(request.peekstr(zap_address)), key,
               quote(file_));
}

Result<bool> Doorkeeper::load() {
  Result<std::string> text = AllowList::read_text(file_);
  if (!text) return pass_on(text);
  if (*text == text_) return false;
  return AllowList::parse(*text, file_).transform([&](AllowList list) {
    text_ = std::move(*text);
    const std::lock_guard lock{mutex_};
    std::swap(list_, list);
    changed_ = true;
    return true;
  });
}

void Doorkeeper::reload() {
  const Result<bool> changed = load();
  const std::string before = std::exchange(complaint_, changed ? "" : changed.error().message);
  if (changed && (*changed || !before.empty())) {
    log::info("read {}: {} keys are allowed", quote(file_), list_.size());
  } else if (complaint_ != before) {
    log::error("keeping the last good allow-list: {}", complaint_);
  }
}

}  // namespace skald::api
