#include "orchestrator/api/compiler.hpp"

namespace skald::api {
namespace {

using scheduler::Request;
using scheduler::op::Define;

// The transport counts the bytes that a request points into.
void charge(const Request& request, std::ptrdiff_t sign) {
  request.caller.peer()->charge_requests(sign * static_cast<std::ptrdiff_t>(sizeof request));
}

}  // namespace

Compiler::Compiler(const Wakeup& wakeup, Next next)
    : next_{std::move(next)},
      compiled_{wakeup},
      answered_{wakeup},
      thread_{[this](const std::stop_token& stop) { compile_jobs(stop); }} {}

void Compiler::pass(Origin origin, Request&& request) {
  const bool held_up = !waiting_.empty() && waiting_.contains(origin) && !scheduler::carries_work_on(request.operation);
  const Define* define = std::get_if<Define>(&request.operation);
  if (!held_up && define == nullptr) return next_(std::move(request));
  if (!held_up) begin_job(origin, *define);
  charge(request, +1);
  waiting_[origin].push_back(std::move(request));
}

void Compiler::begin_job(Origin origin, const Define& define) {
  const std::lock_guard lock{mutex_};
  jobs_.push_back({origin, define.source});
  job_came_.notify_one();
}

void Compiler::resume() {
  for (const Compiled& compiled : compiled_.take()) define(compiled);
  for (const Origin origin : answered_.take()) let_the_rest_go(origin);
}

void Compiler::define(const Compiled& compiled) {
  Request& request = waiting_.at(compiled.origin).front();
  charge(request, -1);
  const auto client = std::make_shared<scheduler::Caller>(std::move(request.caller));
  scheduler::Caller caller = scheduler::calling_back([this, client, origin = compiled.origin](Value reply) {
    client->relay(reply);
    answered_.post(origin);
  });
  if (!compiled.definition) return caller.refuse(compiled.definition.error());
  std::get<Define>(request.operation).compiled = *compiled.definition;
  next_(request.on_behalf_of(std::move(caller)));
}

void Compiler::let_the_rest_go(Origin origin) {
  std::deque<Request>& line = waiting_.at(origin);
  for (line.pop_front(); !line.empty(); line.pop_front()) {
    if (const Define* define = std::get_if<Define>(&line.front().operation)) return begin_job(origin, *define);
    charge(line.front(), -1);
    next_(std::move(line.front()));
  }
  waiting_.erase(origin);
}

void Compiler::compile_jobs(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (job_came_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    const Job job = jobs_.front();
    jobs_.pop_front();
    lock.unlock();
    compiled_.post({job.origin, definition::compile(job.source)});
    lock.lock();
  }
}

}  // namespace skald::api
