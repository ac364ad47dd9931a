// The inside of a pool: loads the handlers, then runs them on one thread for each lane.
#pragma once

#include <mutex>
#include <span>

#include "worker/loader/handlers.hpp"
#include "worker/pool/board.hpp"
#include "worker/pool/lane.hpp"
#include "worker/pool/messages.hpp"

namespace skald::worker {

// Registers the handlers that are part of this program.
using Registration = std::function<void(const Registry&)>;

class Runner final : private Afterwards {
 public:
  Runner(Descriptor board, Descriptor reports);

  // Returns once the pool is closed, or a plugin is refused. Plugins may use this object until it is destroyed.
  void run(const Registration& linked);

  // For a pool with a process of its own: has a thread that crashes or calls exit() leave its lane on the board.
  void record_crashes();

 private:
  class Attempt;

  Result<> load(const Registration& linked);
  void serve();
  void work(ThreadEnd& lane, std::int32_t index);

  void answer(std::string_view token, const skald_outcome& outcome) override;
  void extend(std::string_view token) override;
  void send(std::string_view bytes);
  void ring() { send(Data{}.bytes()); }

  Board board_;
  Orders orders_;
  std::mutex sending_;
  Descriptor reports_;
  Handlers handlers_;
};

}  // namespace skald::worker
