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
    : next_{std::move(next)}, compiled_{wakeup}, thread_{[this](const std::stop_token& stop) { compile_jobs(stop); }} {}

void Compiler::pass(Origin origin, Request&& request) {
  const bool held_up = !waiting_.empty() && waiting_.contains(origin) && !scheduler::from_worker(request.operation);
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
  for (Compiled& compiled : compiled_.take()) {
    std::deque<Request>& line = waiting_.at(compiled.origin);
    do {
      Request& request = line.front();
      charge(request, -1);
      Define* define = std::get_if<Define>(&request.operation);
      if (define != nullptr) define->compiled = compiled.definition.value_or(nullptr);
      const bool refused = define != nullptr && !define->compiled;
      refused ? request.caller.refuse(compiled.definition.error()) : next_(std::move(request));
      line.pop_front();
    } while (!line.empty() && !std::holds_alternative<Define>(line.front().operation));

    if (line.empty()) {
      waiting_.erase(compiled.origin);
    } else {
      begin_job(compiled.origin, std::get<Define>(line.front().operation));
    }
  }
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
