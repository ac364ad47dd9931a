// Connects the host to the world, and runs its turns.
#pragma once

#include <optional>

#include "common/spinner.hpp"
#include "common/wakeup.hpp"
#include "orchestrator/api/compiler.hpp"
#include "orchestrator/api/forwarder.hpp"
#include "orchestrator/api/http/service.hpp"
#include "orchestrator/api/router.hpp"
#include "orchestrator/options.hpp"
#include "orchestrator/startup.hpp"
#include "orchestrator/store/private_redis.hpp"
#include "orchestrator/supervisor/supervisor.hpp"
#include "orchestrator/tenures.hpp"

namespace skald {

class Orchestrator final : private fleet::Courier {
 public:
  Orchestrator(Options options, const StopSignals& signals);
  Orchestrator(const Orchestrator&) = delete;
  Orchestrator& operator=(const Orchestrator&) = delete;
  ~Orchestrator() = default;

  // Returns after a signal to stop. Throws if it cannot go on.
  void run();

 private:
  // Waits for something to do, and does it. False after a signal to stop.
  bool step();
  [[nodiscard]] std::optional<Duration> patience() const;
  void turn();
  void receive();
  void hand_over();
  void handle(scheduler::Request&& request);
  void report_health(scheduler::Caller& caller) const;
  void announce();
  [[nodiscard]] bool receiving() const { return !host_ || !host_->saturated(); }

  bool forward(scheduler::Partition partition, scheduler::Request& request) override {
    return forwarder_->forward(partition, request);
  }
  void compile(scheduler::Request&& define) override;

  void on(store::Charter& charter);
  void on(fleet::Roll& roll);
  void on(store::Roster::Left& /*left*/) { left_ = true; }
  static void on(store::Roster::Failed& failed) { throw std::runtime_error{failed.why}; }

  Options options_;
  const StopSignals& signals_;
  Wakeup wakeup_;
  api::Router router_;
  api::Bridge bridge_{wakeup_};
  std::optional<api::http::Service> http_;
  std::optional<store::PrivateRedis> private_redis_;
  api::Compiler compiler_;
  supervisor::Supervisor supervisor_{wakeup_};
  Startup startup_;
  fleet::Member self_;
  std::optional<store::Roster> roster_;

  // From the moment that the namespace's charter is known.
  std::optional<fleet::Host> host_;
  std::optional<api::Forwarder> forwarder_;
  std::optional<Tenures> tenures_;

  Spinner spinner_{!options_.no_spin};
  fleet::Roll roll_;
  bool started_ = false;
  bool stopping_ = false;
  bool left_ = false;
};

}  // namespace skald
