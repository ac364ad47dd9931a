#include "common/redis.hpp"

#include <charconv>
#include <condition_variable>
#include <csignal>
#include <numeric>
#include <utility>

#include <fcntl.h>
#include <hiredis.h>
#include <sys/socket.h>

#include "common/redis_directory.hpp"
#include "common/redis_tls.hpp"

namespace skald::redis {
namespace {

constexpr timeval connect_timeout{1, 0};

redisContext* connect(const Address& address) {
  std::signal(SIGPIPE, SIG_IGN);  // Or a lost connection would end the process, inside hiredis.
  if (!address.socket.empty()) return redisConnectUnixWithTimeout(address.socket.c_str(), connect_timeout);
  return redisConnectWithTimeout(address.host.c_str(), address.port, connect_timeout);
}

Failure failure_from(std::string_view refusal) {
  // Redis may go on to repeat the command's arguments, which can be payloads or a password.
  const std::string message{refusal.substr(0, refusal.find(", with args"))};
  const auto is_one_of = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::contains(codes, refusal.substr(0, refusal.find(' ')));
  };
  if (is_one_of({"ASK", "TRYAGAIN"}) || message.contains("non local key")) {
    return Failure::redirection("a slot is in migration; if that was broken off, run redis-cli --cluster fix");
  }
  if (is_one_of({"MOVED", "UNBLOCKED"})) return Failure::redirection(message);
  return {message, is_one_of({"LOADING", "BUSY", "CLUSTERDOWN", "READONLY", "MASTERDOWN", "NOREPLICAS"})};
}

}  // namespace

std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

void rest(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, length, [] { return false; });
}

void Command::extend(const Command& more) {
  bytes_ += more.bytes_;
  sizes_.append_range(more.sizes_);
}

std::string_view Command::from_end(std::size_t words_after) const {
  const auto size = sizes_.end() - 1 - static_cast<std::ptrdiff_t>(words_after);
  return std::string_view{bytes_}.substr(bytes_.size() - std::reduce(size, sizes_.end()), *size);
}

bool Element::is_nil() const { return reply_->type == REDIS_REPLY_NIL; }

bool Element::is_error() const { return reply_->type == REDIS_REPLY_ERROR; }

std::string_view Element::text() const { return {reply_->str, reply_->len}; }

std::uint64_t Element::number() const {
  return reply_->type == REDIS_REPLY_INTEGER ? static_cast<std::uint64_t>(reply_->integer) : number_in(text());
}

std::size_t Element::size() const { return reply_->elements; }

Element Element::operator[](std::size_t index) const {
  if (index >= size()) throw Failure{"Redis sent a reply of an unexpected shape", false};
  return Element{reply_->element[index]};
}

std::string_view Element::info(std::string_view name) const {
  const std::string label = fmt::format("\n{}:", name);
  const std::size_t line = text().find(label);
  if (line == std::string_view::npos) return {};
  const std::string_view value = text().substr(line + label.size());
  return value.substr(0, value.find('\r'));
}

std::uint64_t Element::info_number(std::string_view name) const { return number_in(info(name)); }

Reply::Reply(redisReply* reply) : Element{reply}, owned_{reply, freeReplyObject} {}

Reply accepted(Reply reply) {
  if (reply.is_error()) throw failure_from(reply.text());
  return reply;
}

Connection::Connection(const Address& address, const std::stop_token& stop, std::string_view key)
    : address_{address}, context_{nullptr, redisFree} {
  if (!address.directory) {
    open(stop);
    return;
  }
  const Directory::Primary primary = address.directory->primary_for(key, stop);
  open(primary.node, primary.deposed, stop);
  if (address.is_cluster() && !key.empty()) follow_slot(key, stop);
}

Connection::~Connection() = default;

void Connection::open(const Node& primary, std::stop_token deposed, const std::stop_token& stop) {
  address_.host = primary.host;
  address_.port = primary.port;
  deposed_ = std::move(deposed);
  open(stop);
}

void Connection::open(const std::stop_token& stop) {
  on_stop_.reset();
  on_deposed_.reset();
  context_.reset(connect(address_));
  if (!context_) throw std::bad_alloc{};
  const timeval reply_timeout{address_.reply_timeout.count() / 1000, address_.reply_timeout.count() % 1000 * 1000};
  if (context_->err != 0 || redisSetTimeout(context_.get(), reply_timeout) != REDIS_OK) {
    throw Failure{context_->errstr, true};
  }
  ::fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  const auto interrupt = [descriptor = context_->fd] { ::shutdown(descriptor, SHUT_RDWR); };
  on_stop_.emplace(stop, interrupt);
  on_deposed_.emplace(deposed_, interrupt);
  if (address_.tls) address_.tls->shake_hands(*context_, address_.host);
  if (!address_.user.empty()) {
    ask(Command{"AUTH", address_.user, address_.password});
  } else if (!address_.password.empty()) {
    ask(Command{"AUTH", address_.password});
  }
  if (!address_.database.empty()) ask(Command{"SELECT", address_.database});
}

// An ASK is followed only once the last key of the slot has left. Until then the new owner would show a script the keys
// that have yet to come as absent, whereas the old one refuses what it cannot answer.
void Connection::follow_slot(std::string_view key, const std::stop_token& stop) {
  queue(Command{"EXISTS", key});
  const Reply reply = next_reply();
  const std::vector<std::string_view> words = split(reply.is_error() ? reply.text() : "", ' ');
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return;
  if (words[0] == "ASK" && ask(Command{"CLUSTER", "COUNTKEYSINSLOT", words[1]}).number() > 0) return;
  Node named = Node::from(words[2]);
  if (named.host.empty()) named.host = address_.host;
  const Directory::Primary primary = address_.directory->primary_at(named);
  open(primary.node, primary.deposed, stop);
  importing_ = words[0] == "ASK";
}

void Connection::queue(const Command& command) {
  if (std::exchange(multi_left_open, false)) {
    queue(Command{"EXEC"});
    ending_multi_ = true;
  }
  if (importing_) {
    if (follows_asking_.emplace_back(!in_transaction_)) append(Command{"ASKING"});
    const std::string_view name = command.name();
    in_transaction_ = name == "MULTI" || (in_transaction_ && name != "EXEC" && name != "DISCARD");
  }
  append(command);
}

void Connection::append(const Command& command) {
  std::vector<const char*> words;
  words.reserve(command.words());
  for (const char* next = command.bytes_.data(); const std::size_t size : command.sizes_) {
    words.push_back(std::exchange(next, next + size));
  }
  if (redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), command.sizes_.data()) !=
      0) {
    throw std::bad_alloc{};
  }
}

Reply Connection::receive_even_a_refusal() {
  if (std::exchange(ending_multi_, false)) receive_even_a_refusal();
  if (!follows_asking_.empty()) {
    if (follows_asking_.front()) accepted(next_reply());
    follows_asking_.pop_front();
  }
  return next_reply();
}

Reply Connection::next_reply() {
  void* received = nullptr;
  if (redisGetReply(context_.get(), &received) == REDIS_OK) return Reply{static_cast<redisReply*>(received)};
  if (deposed_.stop_requested()) throw Failure{"its primary has been replaced", true};
  throw Failure{errno == EAGAIN && context_->err == REDIS_ERR_IO ? "no reply in time" : context_->errstr, true};
}

}  // namespace skald::redis
