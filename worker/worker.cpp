#include <skald/worker.hpp>

#include "worker/dispatch/dispatcher.hpp"

namespace skald {

Worker::Worker(const WorkerOptions& options, std::function<void(const Registry&)> register_handlers) {
  if (!register_handlers) throw std::invalid_argument{"the function that registers handlers is empty"};
  dispatcher_ = std::make_unique<worker::Dispatcher>(options, std::move(register_handlers));
}

Worker::~Worker() = default;

void Worker::run() { dispatcher_->run(); }

void Worker::stop() { dispatcher_->stop(); }

}  // namespace skald
