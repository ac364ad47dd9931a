#include "orchestrator/scheduler/peer.hpp"

namespace skald::scheduler {

Caller::Caller(std::shared_ptr<Peer> peer, std::uint32_t slot, Value ref)
    : peer_{std::move(peer)}, ref_{ref.is_nil() ? std::string_view{} : ref.bytes()}, slot_{slot} {
  peer_->charge_requests(cost());
}

Caller::~Caller() {
  if (peer_) refuse({Code::unavailable, "the orchestrator stopped serving before it could answer; send it again"});
}

std::ptrdiff_t Caller::cost() const {
  constexpr std::size_t bookkeeping = 160;
  return static_cast<std::ptrdiff_t>(bookkeeping + ref_.size());
}

void Caller::release() {
  peer_->charge_requests(-cost());
  peer_.reset();
}

MapWriter Caller::begin_reply(std::string& buffer) const {
  MapWriter fields{buffer};
  fields.field("ok", true);
  if (!ref_.empty()) fields.field("ref", ref());
  return fields;
}

void Caller::write_refusal(std::string& buffer, const Error& error) const {
  MapWriter fields{buffer};
  fields.field("ok", false);
  if (!ref_.empty()) fields.field("ref", ref());
  MapWriter{fields.key("error")}.field("code", name_of(error.code)).field("message", error.message);
}

void Caller::send(Value reply) {
  peer_->send(reply, slot_);
  release();
}

void Caller::refuse(const Error& error) {
  std::string reply;
  write_refusal(reply, error);
  send(Value::trusted(reply));
}

}  // namespace skald::scheduler
