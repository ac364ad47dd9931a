// The memory store, with all that makes a real one hard: delay, merged commits, partial answers, stalls and crashes.
#pragma once

#include <functional>

#include "orchestrator/scheduler/memory_store.hpp"
#include "orchestrator/scheduler/scheduler.hpp"
#include "tests/sim/world.hpp"

namespace skald::sim {

class SlowStore final : public scheduler::Store {
 public:
  using Input = std::function<void(scheduler::Scheduler&)>;

  // `post` queues a result for the scheduler's next turn.
  SlowStore(World& world, std::function<void(Input)> post) : world_{world}, post_{std::move(post)} {}

  void commit(scheduler::Batch batch) override;
  void fetch(std::vector<std::string> ids) override;
  void browse(scheduler::Browse browse) override;

  void stall(bool stalled);
  void fill(bool full) { full_ = full; }

  [[nodiscard]] std::uint64_t last_batch() const { return given_; }

  // The owner has died. A commit that was on its way is stored or not. Reports the last batch that is, and returns it.
  std::uint64_t cut_off(scheduler::Scheduler& dead);
  // Pretends to finish all that was asked, and stores none of it.
  void play_out(scheduler::Scheduler& dead);
  scheduler::Recovered take_over();
  // With all that is due to expire gone.
  const scheduler::MemoryStore& contents();

 private:
  // Does it after a delay and once no stall is in the way, unless the owner has gone by then.
  void later(std::function<void()> work);
  void begin_commit();
  void write();
  void note_rewrites(const scheduler::Batch& batch);

  World& world_;
  std::function<void(Input)> post_;
  scheduler::MemoryStore store_;

  std::vector<scheduler::Batch> waiting_;
  std::vector<scheduler::Batch> on_their_way_;
  std::vector<std::function<void()>> held_up_;
  std::optional<std::size_t> ids_asked_;
  std::uint64_t given_ = 0;
  std::uint64_t stored_ = 0;
  std::uint64_t reported_ = 0;
  std::uint32_t owner_ = 0;
  scheduler::Serial next_serial_ = 0;
  bool committing_ = false;
  bool stalled_ = false;
  bool full_ = false;
};

}  // namespace skald::sim
